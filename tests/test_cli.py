import re
import shlex
from html import unescape

import pandas as pd
import pytest

import fairviz
from fairviz.fairness.metrics.exposure import KEYS
from fairviz.workspace.sweep import LAMBDAS
from tests.builders import random_tables, with_coverage, write_folder

AUDIT_KEYS = {"alpha", "beta", "k", "n_users", "n_items", "similar_pairs", "violating_pairs", "bias"}
AUDIT_KEYS |= {"excess_disparity", "items_shown", "accuracy"}


def test_audit(run):
    assert set(run("audit", "tiny", "--json")) >= AUDIT_KEYS
    assert "“Espresso” is shown to 4 people, but its look-alike “Americano” to 1 person." in run("audit", "tiny")


# GS counts the deep ranks that `compare` and the other methods estimate.
@pytest.mark.parametrize(("method", "slack"), [("flow", 0), ("gs", 1e-5)])
@pytest.mark.slow
def test_mitigate_writes_lists_that_audit_as_reported(run, tmp_path, method, slack):
    result = run("mitigate", "shop", "--method", method, "--out", tmp_path / "new.csv", "--json")
    assert set(result) >= {"method", "bias_reduction", "score_loss", "items_hidden", "device", "seconds"}
    assert set(result["accuracy_loss"]) == set(result["before"]["accuracy"]) == {"ndcg", "precision", "recall"}
    assert list(pd.read_csv(tmp_path / "new.csv")) == ["user_id", "item_id", "rank", "score"]
    assert run("audit", "shop", "--recommendations", tmp_path / "new.csv", "--json")["bias"] == result["after"]["bias"]
    compared = run("compare", "shop", "--new-recommendations", tmp_path / "new.csv", "--json")
    assert compared["after"] == result["after"]
    assert abs(compared["score_loss"] - result["score_loss"]) <= slack


def test_measures_and_intake(run):
    assert set(run("measures", "tiny", "--json")) >= set(KEYS)
    assert "Undefined here (Ent_ori)" in run("measures", "tiny")
    assert "train_with_graph: lacks knowledge_graph" in run("intake", "tiny")


@pytest.mark.parametrize(
    ("flags", "code"), [("--fail-above 0.5", 1), ("--fail-above 0.5 --beta 0.8", 0), ("--fail-above 1 --alpha 0", 1)]
)
def test_fail_above(run, flags, code):
    assert "bias" in run("audit", "tiny", "--json", *flags.split(), code=code)


def test_strict_exits_1_when_it_cannot_be_fair(run, tmp_path):
    folder = write_folder(tmp_path, with_coverage([0, 1], [4, 1]).tables)
    assert run("mitigate", folder, "--strict", "--json", code=1)["blocking_items"] == ["i000", "i001"]


@pytest.mark.parametrize(
    "line",
    [
        "audit nowhere",
        "audit",
        "audit tiny --alpha 0.1 --similar-share 0.1",
        "mitigate tiny --method magic",
        "mitigate tiny --method gs --strict",
        "mitigate tiny --lambda 1 --strict",
        "mitigate tiny --out no/such/folder.csv",
        "compare tiny",
        "sweep tiny --lambdas one",
        "train tiny --model cke --out unused",
        "train tiny --out tests",
    ],
)
def test_bad_input_exits_2_with_one_message(run, line):
    assert re.fullmatch(r"Error: .+\n", run(*line.split(), code=2))


def test_the_reports_command_repeats_its_figures(run, tmp_path):
    folder = write_folder(tmp_path / "my data", random_tables(0))
    run(
        "report",
        folder,
        "--similar-share",
        0.1,
        "--k",
        4,
        "--method",
        "flow",
        "--lambda",
        4,
        "--out",
        tmp_path / "report.html",
    )
    page = (tmp_path / "report.html").read_text()
    repeated = run(*shlex.split(unescape(re.search("<pre>fairviz (.*?)</pre>", page)[1])), "--json")
    assert f"from {repeated['before']['violating_pairs']} to {repeated['after']['violating_pairs']}," in page
    assert len(re.findall("<td>Flow, λ = ", page)) == len(LAMBDAS)


def test_sample_then_train_then_audit(run, tmp_path):
    run("sample", "shop", "--users", 200, "--items", 60, "--out", tmp_path / "shop")
    trained = run("train", tmp_path / "shop", "--model", "bpr", "--epochs", 10, "--out", tmp_path / "model", "--json")
    assert run("audit", tmp_path / "model", "--json")["accuracy"] == trained["accuracy"]


def test_a_saved_analysis_brings_its_settings(run, tmp_path):
    table = run(
        "sweep",
        "tiny",
        "--methods",
        "flow,gs",
        "--lambdas",
        "1,4",
        "--beta",
        0.8,
        "--save",
        tmp_path / "a.fairviz",
        "--json",
    )
    assert [(row["method"], row["lambda"]) for row in table["runs"]] == [("flow", 1), ("gs", None), ("flow", 4)]
    assert run("audit", tmp_path / "a.fairviz", "--json")["beta"] == 0.8
    path = tmp_path / "a.fairviz"
    assert (fairviz.audit(path).bias, fairviz.audit(path, beta=0.1).bias) == (0.5, 1)
    assert (fairviz.mitigate(path, "gs", k=1).before.beta, fairviz.audit(path, lipschitz=1).beta) == (0.8, None)
    assert fairviz.sweep(path, ["gs"])["beta"].tolist() == [0.8]


def test_train_takes_a_single_log_and_embed_needs_only_the_items(run, tmp_path):
    random_tables(0)["train"].to_csv(log := tmp_path / "log.csv", index=False)
    assert run("train", log, "--model", "bpr", "--epochs", 1, "--out", tmp_path / "model", "--json")["n_users"] == 40
    folder = write_folder(
        tmp_path / "export", {"items": pd.DataFrame({"item_id": ["a", "b"], "title": ["red mug", "mug"]})}
    )
    (folder / "item_embeddings.csv").write_text("item_id,e0\na,one\nb,2\n")
    assert run("embed", folder, "--out", tmp_path / "vectors.csv", "--json")["n_items"] == 2


def test_a_column_in_doubt_stops_only_what_asks_for_it(run, tmp_path):
    items = pd.DataFrame({"item_id": ["i000", "i001", "i002"], "material": ["Gold, Leather", "Gold", "Leather"]})
    folder = write_folder(tmp_path / "export", with_coverage([0, 1, 2], [6, 1, 2], items=items).tables)
    run("report", folder, "--method", "none", "--out", tmp_path / "report.html")
    assert "items.material=split" in run("groups", folder, "--group-by", "material", code=2)
    run("audit", folder, "--save", saved := tmp_path / "a.fairviz")
    found = run("groups", saved, "--group-by", "material", "--column", "items.material=split", "--json")
    assert {row["group"]: row["size"] for row in found["item_groups"]} == {"Gold": 2, "Leather": 2}
