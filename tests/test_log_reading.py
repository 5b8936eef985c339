"""A log as teams really export it gives the reach of a plain count, or a message that names the cause."""

import json

import numpy as np
import pandas as pd
import pytest

import fairviz
from benchmarks.planted_logs import paired_vectors, weekly_log
from fairviz import InputError
from fairviz.io.readers.logs import blocks

VECTORS = paired_vectors(4)


@pytest.fixture(scope="module")
def log():
    return plain_log()


def plain_log():
    rows = weekly_log(0, 3000, 4).drop_duplicates(["request_id", "item_id"]).reset_index(drop=True)
    return rows.assign(clicked=(rows.index % 7 == 0).astype(int))


def audit(impressions, settings=(), **reading):
    return fairviz.audit(
        fairviz.load(impressions=impressions, item_embeddings=VECTORS, **reading), alpha=0.01, **dict(settings)
    )


def reach(result):
    return {int(item): n for item, n in zip(result.dataset.item_ids, result.coverage.tolist(), strict=True) if n}


def counted(rows):
    return rows["item_id"].value_counts().to_dict()


def notes(result):
    return " ".join(result.notes)


def clicks(result):
    tally = result.reach.log.tally
    return tally.n[tally.clicked].sum()


@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "a.csv.gz", "a.jsonl", "a.xlsx", "we[i]rd*.parquet"])
@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.slow
def test_every_format_gives_a_plain_count(log, tmp_path, monkeypatch, name, is_large):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 20_000 if is_large else 10**9)
    path, suffix = tmp_path / name, name.split(".")[1]
    if suffix == "jsonl":
        log.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        getattr(log, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    assert reach(result := audit(path)) == counted(log)
    assert (result.n_users, clicks(result)) == (log["user_id"].nunique(), log["clicked"].sum())
    assert reach(audit(path, {"since": "2026-01-12", "until": "2026-01-18", "k": 3})) == counted(
        log[log["timestamp"].between("2026-01-12", "2026-01-18") & (log["position"] <= 3)]
    )


@pytest.mark.parametrize(
    "pattern",
    ["impressions/{}.csv", "impressions/{}.parquet", "impressions-{}.csv", "impressions/day={}/part-0.parquet"],
)
@pytest.mark.slow
def test_dated_parts_are_one_log(log, tmp_path, pattern):
    VECTORS.to_csv(tmp_path / "item_embeddings.csv", index=False)
    for day, rows in log.groupby(log["timestamp"].dt.date):
        (path := tmp_path / pattern.format(day)).parent.mkdir(parents=True, exist_ok=True)
        getattr(rows.drop(columns=["timestamp"] * ("=" in pattern)), f"to_{path.suffix[1:]}")(path, index=False)
    assert reach(fairviz.audit(tmp_path, alpha=0.01, since="2026-02-01")) == counted(
        log[log["timestamp"] >= "2026-02-01"]
    )
    if "/" in pattern:
        assert reach(audit(tmp_path / "impressions")) == counted(log)


@pytest.mark.parametrize(
    "cell", [list, json.dumps, lambda ids: " ".join(map(str, ids)), lambda ids: str([*map(str, ids)])]
)
def test_a_row_for_each_request(log, cell):
    by_request = log.groupby("request_id")
    clicked = by_request.apply(
        lambda rows: cell(rows["item_id"][rows["clicked"] == 1].tolist() + [99] * (rows.name == 0))
    )
    rows = pd.DataFrame(
        {
            "article_id": 3,
            "article_ids_inview": by_request["item_id"].agg(list).map(cell),
            "article_ids_clicked": clicked,
        }
    )
    result = audit(pd.concat([rows, rows.head(2)]).reset_index())
    assert (reach(result), clicks(result)) == (counted(log), log["clicked"].sum())
    for words in ("1 click without an impression", "retries, 2 rows", "not taken for a position"):
        assert words in notes(result)
    with pytest.raises(InputError, match="--rank-weight needs each impression's place"):
        audit(rows, {"rank_weight": "log"})


def test_lists_of_flags_and_positions_go_with_their_items(log):
    rows = log.groupby("request_id")[["item_id", "clicked", "position"]].agg(list)
    result = audit(rows, {"k": 2})
    assert (reach(result), clicks(result)) == (counted(log[log["position"] <= 2]), log["clicked"].sum())


def test_a_retry_counts_once_and_keeps_its_click(log):
    again = log.head(40).assign(clicked=1, timestamp=log["timestamp"] + pd.Timedelta("2s"))
    result = audit(pd.concat([log, again], ignore_index=True))
    assert (reach(result), clicks(result)) == (counted(log), 40 + log["clicked"][40:].sum())
    assert "retries, 40 rows" in notes(result)


def test_rows_that_may_be_true_repeats_all_count(log):
    next_day = pd.concat([log, log.assign(timestamp=log["timestamp"] + pd.Timedelta("1D"))], ignore_index=True)
    assert reach(audit(next_day)) == counted(next_day)
    result = audit(twice := pd.concat([log, log.head(5)], ignore_index=True).drop(columns="request_id"))
    assert reach(result) == counted(twice)
    assert "may be retries" in notes(result)


def test_positions_from_0_and_clicks_without_an_impression(log):
    strays = log.head(3).assign(position=np.nan, clicked=1, request_id=-1)
    result = audit(
        pd.concat([log.assign(position=log["position"] - 1), strays], ignore_index=True), {"rank_weight": "log"}
    )
    assert reach(result) == pytest.approx((1 / np.log2(log["position"] + 1)).groupby(log["item_id"]).sum().to_dict())
    assert "counts from 0" in notes(result)
    assert "3 clicks without an impression" in notes(result)


def test_clicks_in_rows_of_their_own_are_not_taken_for_impressions(log):
    events = pd.concat([log.assign(event="impression"), log.head(9).assign(event="click")], ignore_index=True)
    with pytest.raises(InputError, match="--where event=VALUE"):
        audit(events)
    assert reach(audit(events, where={"event": "impression"})) == counted(log)


def test_times_in_any_spelling_are_read_in_utc():
    times = [
        "2026-01-05T23:30:00-02:00",
        "2026-01-06 10:00",
        "1767693600",
        "1767693600000",
        "20260106",
        "2026-01-06T00:30+01:00",
        "",
    ]
    rows = pd.DataFrame({"item_id": range(7), "timestamp": times})
    assert len(reach(audit(rows))) == 7
    assert list(reach(result := audit(rows, {"since": "2026-01-06"}))) == [0, 1, 2, 3, 4]
    assert "blank timestamp: 1 impression" in notes(result)
    with pytest.raises(InputError, match="'05/01/26', which is no certain time"):
        audit(rows.assign(timestamp=[*times[:6], "05/01/26"]), {"since": "2026-01-06"})
    with pytest.raises(InputError, match=r"'46028\.5', which is no certain time"):
        audit(rows.assign(timestamp=46028.5), {"until": "2026-01-06"})


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"item_id": ["1", " "]}, "item_id is blank in 1 row"),
        ({"item_id": ["x", "y"]}, "none of its item ids"),
        ({"position": [1, -2]}, "not a whole number"),
        ({"position": ["1", "top"]}, "not a whole number"),
        ({"position": [1, None]}, "'position' is blank in 1 row"),
        ({"clicked": ["yes", "maybe"]}, "neither 1 nor 0"),
    ],
)
def test_bad_cells_are_named(fault, words):
    with pytest.raises(InputError, match=words):
        audit(pd.DataFrame({"item_id": [0, 1]} | fault))


def test_users_text_never_becomes_sql(log, tmp_path):
    evil = "x'\"); DROP TABLE t; -- {rows} $files"
    log.rename(columns={"item_id": evil}).assign(
        site=[evil, "other"] * (len(log) // 2) + [evil] * (len(log) % 2)
    ).to_parquet(path := tmp_path / "it's.parquet")
    assert reach(audit(path, columns={"impressions.item_id": evil}, where={"site": evil})) == counted(log[::2])


def test_sliders_never_read_the_log_again_and_a_changed_file_is_noticed(log, tmp_path):
    log.to_parquet(path := tmp_path / "log.parquet")
    data = fairviz.load(impressions=path, item_embeddings=VECTORS)
    fairviz.audit(data, alpha=0.01).to_dict()
    path.unlink()
    assert fairviz.audit(data, alpha=1, beta=0.3, k=2, rank_weight="log", merit="clicks").to_dict()["similar_pairs"] > 4
    with pytest.raises(InputError, match="has changed or gone"):
        fairviz.audit(data, since="2026-01-20")


def test_a_saved_log_reopens_with_the_same_figures(log, tmp_path):
    result = audit(
        pd.concat([log, log.head(9)]).assign(position=lambda rows: rows["position"] - 1), {"until": "2026-02-01"}
    )
    fairviz.save_analysis(result, tmp_path / "a.fairviz")
    assert fairviz.audit(fairviz.open_analysis(tmp_path / "a.fairviz")).to_dict() == result.to_dict()
