"""Rules, rank weights and limits, against recounts and a programme with a variable for each user, item and place."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

import fairviz
from fairviz.fairness.changes import effects as explain
from fairviz.methods.boost.programme import objective, pair_costs
from fairviz.methods.problem import problem_of
from fairviz.methods.registry import methods
from fairviz.present.words import findings, verdicts
from fairviz.present.words.commands import repeat_command
from tests.builders import pairs, random_tables, vectors, with_coverage, write_folder
from tests.test_methods import variant

SETTINGS = {"alpha": 0.15, "k": 4}
WEIGHTS = {
    "flat": lambda rank: 1.0,
    "log": lambda rank: 1 / np.log2(rank + 1),
    "geometric": lambda rank: 0.8 ** (rank - 1),
}


def rules(**columns):
    """Each column maps item numbers to values."""
    return pd.DataFrame(columns).rename(index="i{:03d}".format).rename_axis("item_id").reset_index()


def reach(lists, data, rank_weight="flat"):
    return lists["rank"].map(WEIGHTS[rank_weight]).groupby(lists["item_id"]).sum().reindex(data.item_ids, fill_value=0)


def today(data, **settings):
    return fairviz.mitigate(data, "boost", lam=0, **SETTINGS | settings).recommendations()


def optimum(result, lam):
    """Of Boost's objective over fractional lists, with every limit."""
    problem = problem_of(result.before, ranked=True)
    limits, costs, (m, k), n = (
        result.maker.limits(problem),
        pair_costs(problem, lam, 0.5),
        problem.lists.shape,
        len(problem.coverage),
    )
    users, items, places = np.indices((m, n, k)).reshape(3, -1)
    weights = np.array([WEIGHTS[result.before.rank_weight or "flat"](place + 1) for place in range(k)])

    def sums(groups, size, values=1.0):
        return sparse.csr_array((np.ones(len(users)) * values, (groups, np.arange(len(users)))), (size, len(users)))

    coverage, slack = sums(items, n, weights[places]), -sparse.eye_array(len(costs.pairs))
    first, second = coverage[problem.pairs.first], coverage[problem.pairs.second]
    rows = [
        (sums(users * k + places, m * k), None, 1, 1),
        (sums(users * n + items, m * n), None, 0, 1),
        (coverage, None, np.maximum(limits.least, weights[-1] * (problem.coverage > 0)), limits.most),
        (limits.groups.members.T @ coverage, None, limits.group_floors, np.inf),
        (0.9 * first - second, slack, -np.inf, 0),
        (0.9 * second - first, slack, -np.inf, 0),
    ]
    if limits.user_loss is not None:
        utility = sums(users, m, weights[places] * problem.scores.utility(users, items))
        least = problem.scores.list_utility(problem.lists, weights) - limits.user_loss * problem.baseline.stakes
        rows.append((utility, None, least, np.inf))
    low, high = (np.concatenate([np.broadcast_to(row[end], row[0].shape[0]) for row in rows]) for end in (2, 3))
    found = optimize.milp(
        np.append(-weights[places] * problem.scores.standardised(users, items), costs.pairs),
        bounds=(0, np.append(problem.scores.may_offer(users, items), np.full(len(costs.pairs), np.inf))),
        constraints=(sparse.block_array([row[:2] for row in rows]), low, high),
    )
    best = (found.fun + problem.baseline.standardised_total) / problem.baseline.standardised_at_stake
    return best, objective(problem, costs, result.after.lists)


def test_rank_weights_by_hand():
    lists = pairs([("u", "i000", 1), ("u", "i001", 2), ("v", "i000", 1), ("v", "i001", 2)], "rank")
    data = fairviz.load(item_embeddings=vectors("item", [[1, 0], [1, 0.01]]), recommendations=lists)
    flat, log, geometric = (fairviz.audit(data, alpha=0.1, rank_weight=name) for name in WEIGHTS)
    assert (flat.violating_pairs, flat.rank_weight, "rank_weight" in flat.to_dict()) == (0, None, False)
    assert (log.shortfall, geometric.shortfall) == pytest.approx((1.8 - 2 / np.log2(3), 1.8 - 1.6))
    assert fairviz.audit(data, alpha=0.1, beta=0.2, rank_weight="geometric").violating_pairs == 0
    assert (log.chance_bias, log.violating_beyond_chance, log.to_dict()["rank_weight"]) == (None, None, "log")
    assert "to a rank-weighted 1.3 people" in findings.headline(log)
    assert "--rank-weight log" in repeat_command(log, None)
    with pytest.raises(fairviz.InputError, match="flat or log or geometric"):
        fairviz.audit(data, rank_weight="steep")


@pytest.mark.parametrize("method", methods())
@pytest.mark.usefixtures("short_er")
@pytest.mark.slow
def test_other_methods_are_scored_under_a_rank_weight_and_say_that_they_ignore_it(method):
    data = fairviz.load(**random_tables(1))
    flat, ranked = (fairviz.mitigate(data, method, lam=4, rank_weight=name, **SETTINGS) for name in ("flat", "log"))
    assert ranked.after.coverage == pytest.approx(reach(ranked.recommendations(), data, "log").to_numpy())
    ignores = not method.startswith("boost")
    assert any("ignores the rank weight" in note for note in ranked.notes) == ignores
    assert ranked.recommendations().equals(flat.recommendations()) == ignores


def test_boost_mends_a_pair_by_order_alone():
    data = fairviz.load(
        item_embeddings=vectors("item", [[1, 0.02], [1, 0], [-1, 0]]), user_embeddings=vectors("user", [[1, 0.1]] * 20)
    )
    result = fairviz.mitigate(data, "boost", alpha=0.01, k=2, rank_weight="log", allow_idle_cuts=True)
    assert (result.before.violating_pairs, result.after.violating_pairs, len(explain.swaps_of(result))) == (1, 0, 0)
    assert result.score_loss > 0


@pytest.mark.parametrize("seed", range(18))
@pytest.mark.slow
def test_limits_hold_by_recount_and_the_lists_are_near_the_optimum(seed):
    tables, random, rank_weight = random_tables(seed, 60, 24), np.random.default_rng(seed), [*WEIGHTS][seed % 3]
    brands = pd.Series(random.choice(["a", "b", "c", "d", "e", "a|f", ""], 24), tables["item_embeddings"]["item_id"])
    tables["items"] = brands.rename("brand").reset_index()
    before = reach(today(data := fairviz.load(**tables)), data, rank_weight).to_numpy()
    low, high, kind = before.argmin(), before.argmax(), seed // 3
    if kind in (1, 5):
        tables["rules"] = rules(min_reach={low: 9}, max_reach={high: int(0.8 * before[high])})
    options = {"max_item_loss": 0.3 if kind in (2, 5) else 1, "keep_closest": 0, "allow_idle_cuts": True}
    options |= {"group_by": "brand", "min_group_share": 0.8} if kind in (3, 5) else {}
    options |= {"max_user_loss": 0.25} if kind == 4 else {}
    result = fairviz.mitigate(fairviz.load(**tables), "boost", lam=2, rank_weight=rank_weight, **SETTINGS, **options)
    after = reach(result.recommendations(), data, rank_weight).to_numpy() + 1e-9
    assert (after[before > 0] > 0.1).all()
    if "rules" in tables:
        assert (after[low] >= 9, after[high] <= 0.8 * before[high]) == (True, True)
    assert (after >= (1 - options["max_item_loss"]) * before).all()
    for brand in "abcdef":
        members = brands.str.contains(brand).to_numpy()
        assert after[members].sum() >= np.floor(options.get("min_group_share", 0) * members.mean() * before.sum())
    assert result.user_losses.max() <= options.get("max_user_loss", np.inf) + 1e-9
    best, found = optimum(result, 2)
    assert result.extras.get("lower_bound", 0) <= best + 1e-6 <= found + 2e-6
    assert found - best <= (0.15 if kind == 4 else 0.06) * 0.2
    assert (result.optimality_gap is None) == (kind == 4)


@pytest.mark.parametrize("method", methods())
@pytest.mark.parametrize("name", ["vectors", "lists", "candidates"])
@pytest.mark.usefixtures("short_er")
@pytest.mark.slow
def test_no_method_adds_a_blocked_item_or_moves_a_pinned_one(method, name):
    tables = variant(name)
    free = fairviz.mitigate(fairviz.load(**tables), method, lam=8, **SETTINGS)
    change = (free.after.coverage - free.before.coverage)[:24].argsort()
    blocked, pinned = change[[-1, 1]], change[[0, -2]]
    data = fairviz.load(**tables, rules=rules(blocked=dict.fromkeys(blocked, "yes"), pinned=dict.fromkeys(pinned, 1)))
    result = fairviz.mitigate(data, method, lam=8, **SETTINGS)
    old, new = result.before.lists, result.after.lists
    assert not np.isin(new, blocked).any()
    assert not np.isin([result.before.pairs.first, result.before.pairs.second], blocked).any()
    assert np.array_equal(np.where(np.isin(old, pinned), old, -1), np.where(np.isin(new, pinned), new, -1))
    assert np.array_equal(old < 0, new < 0)
    assert np.isin(old, blocked).any() == (name == "lists")
    assert result.score_loss > 0


@pytest.mark.parametrize("method", [name for name in methods() if not name.startswith("boost")])
def test_a_method_that_cannot_keep_a_limit_refuses(method):
    tables = random_tables(0)
    for option in ({"max_item_loss": 0.3}, {"max_user_loss": 0}, {"min_group_share": 0.3}, {"holdout": 0.5}):
        with pytest.raises(fairviz.InputError, match=r"cannot do --.*Use --method boost"):
            fairviz.mitigate(fairviz.load(**tables), method, **option)
    with pytest.raises(fairviz.InputError, match="cannot meet the rules' min_reach"):
        fairviz.mitigate(fairviz.load(**tables, rules=rules(min_reach={0: 2})), method)


@pytest.mark.parametrize("method", ["boost", "boost-flow"])
@pytest.mark.parametrize("goal", [{"lam": 0}, {"lam": 1}, {"lam": 1e6}, {"max_score_loss": 0.1}])
@pytest.mark.slow
def test_bounds_are_met_whatever_the_goal(movies, method, goal):
    coverage = fairviz.audit(movies).coverage
    ids = movies.item_ids[[coverage.argmin(), *np.argsort(-coverage)[:2]]]
    bounds = pd.DataFrame({"item_id": ids, "min_reach": [300, None, None], "max_reach": [None, 0, 20]})
    data = fairviz.load("movies", rules=bounds)
    result = fairviz.mitigate(data, method, **goal)
    found = reach(result.recommendations(), data)[ids]
    assert (
        300 <= found.iloc[0] <= (671 if goal.get("lam") == 1e6 else 330),
        found.iloc[1],
        found.iloc[2] <= 20,
        result.items_hidden,
    ) == (True, 0, True, 1)
    assert "Every rule and limit was recounted on these lists, and holds." in verdicts.warnings(result)


def test_the_tightest_limits_leave_reach_or_lists_as_they_are():
    data = fairviz.load(**random_tables(3))
    items, users = (
        fairviz.mitigate(data, "boost", lam=8, **SETTINGS, **{name: 0}) for name in ("max_item_loss", "max_user_loss")
    )
    assert np.array_equal(items.before.coverage, items.after.coverage)
    assert np.array_equal(users.before.lists, users.after.lists)


@pytest.mark.parametrize(
    ("given", "options", "complaint"),
    [
        ({"blocked": {0: 1}, "pinned": {0: 1}}, {}, "both blocked and pinned: 'i000'"),
        ({"blocked": {0: 1}, "min_reach": {0: 1}}, {}, "blocked, yet with a min_reach: 'i000'"),
        ({"min_reach": {1: 3}, "max_reach": {1: 2}}, {}, "min_reach above max_reach: 'i001'"),
        ({"pinned": {0: 1}, "max_reach": {0: 2}}, {}, "a pinned item keeps its reach.*'i000'"),
        ({"max_reach": {0: 2}}, {"max_item_loss": 0.3}, "--max-item-loss keeps more reach than max_reach.*'i000'"),
        ({"min_reach": {2: 7}}, {}, "more than the users who may be offered the item for 'i002'"),
        ({"min_reach": {1: 3, 2: 3}}, {}, "add up to 7, but the lists hold 6"),
        ({"max_reach": {0: 1, 1: 1, 2: 1}}, {}, "max_reach allows 3 in all"),
        ({"min_reach": {2: 3}}, {"max_score_loss": 0.01}, "The rules alone cost"),
        ({"min_reach": {2: 3}}, {"max_user_loss": 0}, "found no lists.*min_reach for 'i002'"),
        ({"blocked": {0: 1, 1: 1, 2: 1}}, {}, "every item is blocked"),
        ({"blocked": {0: "maybe"}}, {}, "blocked is 'maybe'"),
        ({"min_reach": {0: "5%"}}, {}, "min_reach is '5%'. Reach counts lists"),
        ({"stock": {0: 1}}, {}, "none of blocked, pinned"),
        ({"blocked": {0: 0}}, {"min_group_share": 0.3}, "needs --group-by"),
    ],
)
def test_rules_that_conflict_are_named(given, options, complaint):
    options = {"max_item_loss": 1} | options
    with pytest.raises(fairviz.InputError, match=complaint):
        fairviz.mitigate(with_coverage([0, 1, 90], [5, 1, 0], rules=rules(**given)), "boost", alpha=0.1, **options)


@pytest.mark.parametrize(
    "text",
    [
        "item_id,blocked,min_reach\ni000,1,\ni001,0,3\n",
        "\ufeffItem ID;Blocked;Min Reach\r\ni000;WAHR;\r\n i001 ;FALSCH;3,0\r\n",
        "sku,is_blocked,min_reach,max_reach\ni001,,3,inf\ni000,TRUE,0,\n",
        "item_id,blocked,min_reach\ni000,x,\ni001,no,\ni001,,3\ni000,yes,\n",
    ],
)
def test_rules_as_people_save_them(tmp_path, text):
    folder = write_folder(tmp_path / "data", tables := random_tables(0))
    (folder / "rules.csv").write_text(text, "utf-8")
    data = fairviz.load(folder)
    assert data.fingerprint == fairviz.load(folder, rules=rules(blocked={0: 1}, min_reach={1: 3})).fingerprint
    assert data.fingerprint != fairviz.load(**tables).fingerprint


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({"rules.csv": "antecedent,consequent,lift\na,b,2\n", "users.txt": "u000\nu001\n"}, "rules need an item id"),
        ({"rules.csv": "id,antecedent,lift\n1,a,2\n"}, "and one of blocked, pinned"),
        ({"posts.csv": "id,pinned,text\n1,maybe,x\n"}, "If it holds rules"),
        ({"stock.csv": "item_id,blocked\ni000,1\n"}, "pass it with --rules"),
        ({"users.csv": "user_id,age\n,3\nu001,4\n"}, "user_id is blank"),
        (dict.fromkeys(["customers.csv", "user_profiles.csv"], "user_id,age\nu001,4\n"), "Pick one with --users"),
    ],
)
def test_files_that_only_resemble_rules_or_users_are_named_and_stop_nothing(tmp_path, files, note):
    folder = write_folder(tmp_path / "data", random_tables(0))
    for name, text in files.items():
        (folder / name).write_text(text)
    data = fairviz.load(folder)
    assert not {"rules", "users"} & set(data.tables)
    assert note in " ".join(data.notes)


def test_groups_without_a_floor_are_said_to_change_nothing():
    plain, floored = (
        " ".join(fairviz.mitigate("tiny", "boost", group_by="kind", min_group_share=share).notes) for share in (None, 0)
    )
    assert "--group-by changes nothing" in plain
    assert "--group-by" not in floored


def test_rules_and_users_that_are_meant_must_be_sound(tmp_path):
    folder = write_folder(tmp_path / "data", random_tables(0))
    (folder / "users.csv").write_text("user_id,age\n,3\nu001,4\n")
    with pytest.raises(fairviz.InputError, match="user_id is blank"):
        fairviz.load(folder, users=folder / "users.csv")
    (folder / "rules.csv").write_text("item_id,gone\ni000,1\n")
    assert fairviz.load(folder, columns={"rules.blocked": "gone"}).rules.blocked.sum() == 1
    (folder / "rules.csv").write_text("item_id,blocked\ni000,1\ni000,0\n")
    with pytest.raises(fairviz.InputError, match="disagree on blocked for 'i000'"):
        fairviz.load(folder)


def test_a_run_with_rules_and_a_rank_weight_is_saved_whole(run, tmp_path):
    given = rules(blocked={0: 1}, pinned={1: 1}, min_reach={2: 6})
    folder, saved = write_folder(tmp_path / "data", random_tables(0) | {"rules": given}), tmp_path / "a.fairviz"
    flags = ["--method", "boost", "--max-item-loss", 0.4, "--json"]
    found = run("mitigate", folder, "--rank-weight", "geometric", "--alpha", 0.15, "--save", saved, *flags)
    assert fairviz.open_analysis(saved).runs[0].to_dict() == found
    assert run("mitigate", saved, *flags)["after"] == found["after"]
    assert "rank_weight" not in run("audit", saved, "--rank-weight", "flat", "--json")


@pytest.mark.slow
def test_a_looser_cap_on_users_buys_more_fairness(movies):
    free = {"lam": 4, "focus": 0, "max_item_loss": 1, "keep_closest": 0}
    runs = [fairviz.mitigate(movies, "boost", **free, max_user_loss=cap) for cap in (0.01, 0.05, 0.2)]
    assert 0.1 < runs[0].shortfall_reduction < runs[1].shortfall_reduction - 0.2 < runs[2].shortfall_reduction - 0.4
    assert [run.user_losses.max() <= run.maker.max_user_loss for run in runs] == [True] * 3
