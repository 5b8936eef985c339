"""One log has one reading, at any size, in any format and in any folder. What is no impression is never counted."""

import decimal
import os
import pickle
import signal
import subprocess
import sys
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import fairviz
from fairviz import InputError
from fairviz.core.times import DAY, moment
from fairviz.io.readers.logs import blocks
from tests.builders import vectors, write_folder
from tests.test_log_reading import VECTORS, audit, clicks, counted, notes, plain_log, reach

ODD_IDS = ["10-11-12", "007", "mug, blue", "'Tis", "Rockin'", 'a "b"\nc', str(uuid.UUID(int=2**127 - 5)).upper()]
SHOWN = [(10, 12), (10, 13), (11, 10), (10, 12)]
FOUR_ITEMS = vectors("item", [[1, 0], [1, 0.01], [0, 1], [0.01, 1]], ["10", "11", "12", "13"])


@pytest.fixture(scope="module")
def log():
    return plain_log()


def awkward_log(seed, n_rows=600):
    """Its first rows are plain, and tell nothing of the later ones."""
    random = np.random.default_rng(seed)
    is_late = np.arange(n_rows) > 0.8 * n_rows
    return pd.DataFrame(
        {
            "item_id": np.where(is_late, random.choice(ODD_IDS, n_rows), random.choice(ODD_IDS[:2], n_rows)),
            "user_id": random.integers(40, size=n_rows).astype(str),
            "position": random.integers(1, 4, n_rows),
            "timestamp": pd.Timestamp("2026-03-02", tz="Europe/Paris") + pd.to_timedelta(np.arange(n_rows), "h"),
            "clicked": pd.array(np.where(is_late, random.integers(2, size=n_rows), None), "Int64"),
            "propensity": np.where(is_late, 0.25, 1),
        }
    )


def write(rows, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        rows.assign(timestamp=rows["timestamp"].dt.as_unit("ns")).to_parquet(path)
    elif path.suffix == ".jsonl":
        rows = rows.assign(timestamp=rows["timestamp"].astype(str))
        path.write_text("".join(row.dropna().to_json() + "\n" for _, row in rows.iterrows()))
    else:
        rows.to_csv(path, index=False, sep="\t" if path.suffix == ".tsv" else ",")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "jsonl", "parquet"])
@pytest.mark.parametrize(("seed", "block_bytes"), [(0, 10**9), (1, 6000), (2, 1500)])
def test_one_log_has_one_reading(tmp_path, monkeypatch, suffix, seed, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    rows = awkward_log(seed)
    path = tmp_path / "timestamp=2026-04-01" / "export" / f"impressions.{suffix}"
    write(rows, path)
    catalogue = vectors("item", np.eye(len(ODD_IDS)), ODD_IDS)
    found = fairviz.load(impressions=path, item_embeddings=catalogue).log
    read = found.rows.fetch("FROM {rows} ORDER BY time").to_pandas()
    assert read["item_id"].tolist() == rows["item_id"].tolist()
    assert read["time"].tolist() == rows["timestamp"].dt.as_unit("us").astype("int64").tolist()
    assert read["clicked"].fillna(0).tolist() == rows["clicked"].fillna(0).tolist()
    assert read["propensity"].tolist() == rows["propensity"].tolist()
    assert found.n_users == rows["user_id"].nunique()


def test_a_fault_in_a_later_block_is_named_by_its_row_in_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 500)
    (tmp_path / "log.csv").write_text("item_id,position\n" + "1,1\n" * 400 + "1,1,1\n" + "1,1\n" * 99)
    with pytest.raises(InputError, match="row 402: 3 cells"):
        audit(tmp_path / "log.csv")


def test_a_folder_never_overwrites_a_column(log, tmp_path):
    folder = tmp_path / "timestamp=2026-04-01"
    write(log, folder / "impressions" / "timestamp=2026-05-01" / "part-0.parquet")
    VECTORS.to_csv(folder / "item_embeddings.csv", index=False)
    assert reach(fairviz.audit(folder, alpha=0.01, until="2026-01-11")) == counted(log[log["timestamp"] < "2026-01-12"])


def test_a_decimal_propensity_keeps_its_value(tmp_path):
    table = pa.table({"item_id": [0, 1], "propensity": [decimal.Decimal("0.25"), decimal.Decimal("0.75")]})
    pa.parquet.write_table(table, tmp_path / "log.parquet")
    assert audit(tmp_path / "log.parquet").reach.log.rows.fetch()["propensity"].to_pylist() == [0.25, 0.75]


@pytest.mark.parametrize(
    "text",
    [
        *("2026030209", "202603020900", "20260302090000", "1772442000", "1772442000000", "20260302T090000"),
        *("2026-03-02 09:00", "2026-03-02T10:00+01:00", "2026-03-02T10+01", "2026-03-02T09:00:00.000000000Z"),
    ],
)
def test_one_moment_in_many_spellings(text):
    assert moment(text, "") == pd.Timestamp("2026-03-02 09:00").value // 1000
    assert moment("20260302", "", is_end=True) == moment("2026-03-02", "") + DAY


def test_a_time_without_a_zone_takes_none_from_the_row_before():
    rows = pd.DataFrame({"item_id": [0, 1], "timestamp": ["2026-03-02 09:00:00 Asia/Tokyo", "2026-03-02 00:00:00"]})
    assert len(set(audit(rows).reach.log.rows.fetch()["time"].to_pylist())) == 1


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_parts_that_differ(log, tmp_path, suffix):
    def parts(second):
        write(log[:1000], tmp_path / "impressions" / f"part-0.{suffix}")
        write(second, tmp_path / "impressions" / f"part-1.{suffix}")
        return audit(tmp_path / "impressions")

    later = log[1000:]
    result = parts(later.astype({"item_id": float, "user_id": float}).rename(columns={"clicked": "click"}))
    assert (reach(result), clicks(result)) == (counted(log), log["clicked"].sum())
    assert result.n_users == log["user_id"].nunique()
    with pytest.raises(InputError, match=r"counts from 1 in .*part-0"):
        parts(later.assign(position=later["position"] - 1))
    with pytest.raises(InputError, match=r"part-1.* has no column 'clicked'"):
        parts(later.drop(columns="clicked"))


def test_empty_slots_are_no_items():
    result = audit(pd.DataFrame({"item_id": ["0", "[PAD]", "-1", "1", "0"]}))
    assert (reach(result), result.n_items) == ({0: 2, 1: 1}, 8)
    assert "2 slots marked as empty" in notes(result)


def test_a_blank_propensity_or_user_id_discards_no_other_row(log):
    rows = log.assign(propensity=np.where(log.index == 5, np.nan, 0.125))
    result = audit(rows)
    assert (result.to_dict()["clicks_from"], "No propensity above 0 and up to 1 in 1 row" in notes(result)) == (
        "propensity",
        True,
    )
    result = audit(log.assign(user_id=""), {"merit": "clicks"})
    assert result.desert.merit.n_clicks == log["clicked"].sum()
    assert "'user_id' is blank throughout" in notes(result)


def test_a_worker_is_sent_the_rows_and_not_the_path(log, tmp_path):
    log.to_parquet(tmp_path / "log.parquet")
    sent = pickle.dumps(fairviz.load(impressions=tmp_path / "log.parquet", item_embeddings=VECTORS))
    (tmp_path / "log.parquet").unlink()
    assert reach(fairviz.audit(pickle.loads(sent), since="2026-02-01")) == counted(
        log[log["timestamp"] >= "2026-02-01"]
    )


@pytest.mark.slow
def test_a_process_that_is_stopped_leaves_no_copy_of_the_log(log, tmp_path):
    folder = write_folder(tmp_path / "data", {"impressions": pd.concat([log, log.head(3)]), "item_embeddings": VECTORS})
    (tmp_path / "temporary").mkdir()
    script = "import fairviz, signal, sys; data = fairviz.load(sys.argv[1]); signal.raise_signal(signal.SIGTERM)"
    ended = subprocess.run(
        [sys.executable, "-c", script, folder], env=os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    )
    assert ended.returncode == -signal.SIGTERM
    assert [path for path in (tmp_path / "temporary").rglob("*") if path.is_file()] == []


def of_four_items(rows, **reading):
    return fairviz.audit(fairviz.load(impressions=rows, item_embeddings=FOUR_ITEMS, **reading), alpha=0.01)


@pytest.mark.parametrize("header", ["action_name", "ecommerce_action_type", "EVENT_TYPE"])
def test_other_events_are_no_impressions(header):
    shown = [(item, "impression") for items in SHOWN for item in items]
    rows = pd.DataFrame([*shown, (12, "click"), (12, "add_to_cart"), (12, "purchase")], columns=["item_id", header])
    with pytest.raises(InputError, match=f"--where {header}=VALUE"):
        of_four_items(rows)
    assert of_four_items(rows, where={header: "impression"}).coverage.tolist() == [4, 1, 2, 1]
    with pytest.raises(InputError, match="every row is a 'click'"):
        of_four_items(rows, where={header: "click"})


def test_a_log_of_nothing_but_clicks_is_refused(log):
    with pytest.raises(InputError, match="marks every row as clicked"):
        audit(log[log["clicked"] == 1])


def test_a_click_with_the_list_that_it_was_chosen_from():
    lists = [f"{one}|{other}" for one, other in SHOWN]
    rows = pd.DataFrame(
        {"USER_ID": list("abcd"), "ITEM_ID": [12, 13, 11, 12], "EVENT_TYPE": "click", "IMPRESSION": lists}
    )
    result = of_four_items(rows)
    assert (result.coverage.tolist(), clicks(result)) == ([4, 1, 2, 1], 4)
    named = of_four_items(pd.DataFrame({"row": lists}), columns={"item_id": "row", "impressions.item_id": "row"})
    assert named.coverage.tolist() == [4, 1, 2, 1]


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ({"item_id": ['[{"item_id": "10"}]'] * 2}, "holds records"),
        ({"items": [[{"item_id": "10"}]] * 2}, "holds records"),
        ({"impressions": ["10-0 12-1", "11-1 10-0"]}, "joined to each id"),
        ({"item_id": ["10-0 12-1", "11-1 10-0"]}, "joined to each id"),
    ],
)
def test_cells_that_are_no_ids_are_named_as_such(column, words):
    with pytest.raises(InputError, match=words):
        of_four_items(pd.DataFrame(column))


@pytest.mark.parametrize("role", ["impressions", "recommendations"])
def test_one_column_is_not_both_user_and_item(role):
    rows = pd.DataFrame({"item_id": [10, 12], "rank": 1})
    with pytest.raises(InputError, match="cannot hold both the users and the items"):
        fairviz.load(item_embeddings=FOUR_ITEMS, columns={f"{role}.user_id": "item_id"}, **{role: rows})


def test_two_dates_for_one_item_name_it(log):
    items = pd.DataFrame({"item_id": [0, 3, 3], "available_from": ["2026-01-01", "2026-01-01", "2026-01-20"]})
    with pytest.raises(InputError, match="of item '3' differs between its rows"):
        audit(log, items=items)


def test_a_crawler_makes_no_gap_beyond_chance():
    people = pd.DataFrame({"user_id": np.arange(80), "item_id": np.arange(80) % 2})
    result = audit(pd.concat([people, pd.DataFrame({"user_id": 999, "item_id": [0] * 920})]))
    assert (result.violating_pairs, result.violating_beyond_chance) == (1, None)
    assert "One user has 92% of the impressions" in notes(result)


def test_what_is_out_of_stock_is_owed_nothing():
    rows = pd.DataFrame({"item_id": [10] * 9 + [12] * 9})
    items = pd.DataFrame({"item_id": [10, 11, 12, 13], "availability": ["in_stock", "out_of_stock", "in stock", ""]})
    result = of_four_items(rows, items=items)
    assert (result.similar_pairs, result.violations()["other_item_id"].tolist()) == (1, ["13"])
