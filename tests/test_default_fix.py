"""What the default fix will not do to single items and pairs, and what is said of a fix."""

import numpy as np
import pandas as pd
import pytest

import fairviz
from fairviz.fairness.changes.change import Change
from fairviz.present.words import findings, verdicts
from fairviz.workspace.workspace import Workspace
from tests.builders import pairs, random_data, random_tables, vectors, with_coverage
from tests.test_limits import rules


def gaps(audit):
    return np.abs(audit.coverage[audit.pairs.first] - audit.coverage[audit.pairs.second])


def with_copies(seed):
    """Each of the first 150 items is listed twice. Most users have seen the second listing, so it is hard to lift."""
    tables = random_tables(seed, 300, 300, 6)
    tables["item_embeddings"].iloc[150:, 1:] = tables["item_embeddings"].iloc[:150, 1:].to_numpy()
    seen = pairs([(f"u{user:03d}", f"i{item:03d}") for user in range(270) for item in range(150, 300)])
    return fairviz.load(**tables | {"train": seen})


def test_the_default_on_movies(movies):
    result = fairviz.mitigate(movies)
    assert (result.method, result.items_hidden) == ("boost-flow", 0)
    assert (2 * result.after.coverage >= result.before.coverage).all()
    assert (gaps(result.after) - gaps(result.before))[:100].max() <= 1
    assert result.shortfall_reduction > 0.45 and result.accuracy_loss.ndcg < 0.07 and result.bias_reduction > 0.12
    free = fairviz.mitigate(movies, "boost", max_item_loss=1)
    assert (2 * free.after.coverage < free.before.coverage).any()


@pytest.mark.parametrize("method", ["boost", "boost-flow"])
@pytest.mark.parametrize("seed", range(3))
def test_no_copies_end_more_than_one_list_wider(method, seed):
    data = with_copies(seed)
    guarded, free = (fairviz.mitigate(data, method, alpha=0.05, k=5, lam=2, keep_closest=n) for n in (100, 0))
    copies = guarded.before.pairs.distance == 0
    assert copies.sum() == 150
    assert (
        (gaps(guarded.after) - gaps(guarded.before))[copies].max()
        <= 1
        < (gaps(free.after) - gaps(free.before))[copies].max()
    )
    assert guarded.shortfall_reduction > 0.7 * free.shortfall_reduction > 0


def test_an_item_is_not_lifted_away_from_its_duplicate():
    """The first of two copies is in 10 lists. Three look-alikes are in 20, and nobody may be offered the second."""
    seen = pd.DataFrame({"user_id": [f"u{user:03d}" for user in range(70)], "item_id": "i001"})
    data = with_coverage([0, 0, 10, 10, 10], [10, 0, 20, 20, 20], train=seen)
    guarded, free = (fairviz.mitigate(data, alpha=0.05, lam=16, keep_closest=n).after.coverage for n in (100, 0))
    assert guarded[0] - guarded[1] <= 11 < free[0] - free[1]


@pytest.mark.parametrize("method", [None, "boost", "flow"])
@pytest.mark.parametrize("options", [{}, {"max_item_loss": 1}])
@pytest.mark.slow
def test_a_named_pair_is_lifted_and_not_cut(movies, method, options):
    audit = fairviz.audit(movies)
    for row in audit.violations().iloc[[0, 40, 900]].itertuples():
        result = fairviz.mitigate(movies, method, pairs=[(row.item_id, row.other_item_id)], **options)
        joint = result.after.coverage[movies.item_ids.get_indexer([row.item_id, row.other_item_id])].sum()
        assert result.pairs_left_open == 0
        assert joint >= (0.85 if method == "flow" else 1) * (row.coverage + row.other_coverage)
        assert verdicts.levelling(result).startswith("It levels up")


def test_an_items_own_max_reach_wins_over_the_default_cap():
    tables = random_tables(1)
    top = int(fairviz.audit(fairviz.load(**tables), k=4).coverage.argmax())
    result = fairviz.mitigate(fairviz.load(**tables, rules=rules(max_reach={top: 2})), alpha=0.15, k=4)
    assert result.after.coverage[top] <= 2 < result.before.coverage[top] / 2


def test_a_method_without_a_cap_refuses_one_and_lets_it_be_lifted(tiny):
    with pytest.raises(fairviz.InputError, match="Flow cannot do --max-item-loss"):
        fairviz.mitigate(tiny, "flow", max_item_loss=0.5)
    assert fairviz.mitigate(tiny, "flow", max_item_loss=1).method == "flow"


@pytest.mark.parametrize(
    ("new", "verdict", "story"),
    [
        ([1, 1, 28], "It mostly levels down: 95%", "because the first is cut."),
        ([10, 10, 10], "It levels up: 50%", "is fair."),
    ],
)
def test_levelling_is_judged_on_the_pair_and_not_on_a_bystander(new, verdict, story):
    before, after = (fairviz.audit(with_coverage([0, 1, 90], each), alpha=0.05) for each in ([20, 0, 10], new))
    change = Change(before=before, after=before.recount(after.lists))
    assert verdicts.levelling(change).startswith(verdict)
    assert verdicts.pair_story(change).endswith(story)


def test_no_gap_above_all_is_called_a_proof():
    tables = random_tables(0) | {"user_embeddings": vectors("user", [[2, 0, 0, 0]] * 40)}
    tables |= {
        "similarity_embeddings": tables["item_embeddings"],
        "item_embeddings": tables["item_embeddings"].assign(e0=3.0),
    }
    for lam in (0.01, 1):
        result = fairviz.mitigate(fairviz.load(**tables), "boost", alpha=0.15, k=4, lam=lam)
        assert result.optimality_gap <= 1
        assert "within 100" not in str(verdicts.mitigation_figures(result))


def test_summed_shortfall_is_never_called_lists(movies):
    audit = fairviz.audit(movies)
    assert audit.shortfall > audit.lists.size
    assert f"{round(audit.shortfall):,}" not in str(findings.audit_figures(audit))


def test_boosts_come_with_their_figures_on_new_users(run, tmp_path):
    fairviz.save_analysis(random_data(2, 400), data := tmp_path / "data.fairviz")
    flags = [data, "--alpha", 0.15, "--k", 4, "--lambda", 4]
    found = run("mitigate", *flags, "--boosts-out", tmp_path / "b.csv", "--json")["held_out"]
    assert found["after"] == run("mitigate", *flags, "--holdout", 0.5, "--json")["after"]
    counts = f"{found['before']['violating_pairs']} → {found['after']['violating_pairs']}"
    run("report", *flags, "--out", tmp_path / "report.html")
    for text in (run("mitigate", *flags, "--boosts-out", tmp_path / "b.csv"), (tmp_path / "report.html").read_text()):
        assert "Tried on 200 users who were set aside" in text and counts in text


def test_boosts_answer_comes_before_flows_step(movies):
    steps, workspace = [], Workspace(movies)
    result = workspace.fix(request := workspace.request(lam=2), steps.append)
    first = next(place for place, step in enumerate(steps) if step.draft is not None)
    assert "Planning coverage" in [step.stage for step in steps[first:]]
    assert "Planning coverage" not in [step.stage for step in steps[:first]]
    draft = workspace.draft(request, steps[first].draft)
    assert draft.shortfall_reduction == pytest.approx(result.shortfall_reduction, abs=0.06)
    assert (draft.after.coverage >= result.before.coverage / 2).all()
