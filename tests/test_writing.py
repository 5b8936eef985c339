"""Writing loses nothing: no input, no link, no mode, and never half a folder."""

import errno
import io
import os
import stat
import zipfile

import pandas as pd
import pytest

import fairviz
from fairviz.io.writing import require_safe_output, to_csv, to_zip, write_folder, write_table
from tests import builders

TABLE = pd.DataFrame({"item_id": ["a"], "n": [1]})
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")


@posix
def test_a_link_and_a_mode_are_kept(tmp_path):
    (real := tmp_path / "real.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(real)
    write_table(TABLE, link)
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("item_id,n\na,1\n", 0o600)


@posix
def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_table(TABLE, pipe)
        assert reader.read() == "item_id,n\na,1\n"


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("mishap", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_folder_is_written_whole_or_not_at_all(tmp_path, tiny, exists, mishap):
    class Failing:
        def to_parquet(self, *arguments, **options):
            raise mishap

    folder = tmp_path / "out"
    if exists:
        folder.mkdir()
    with pytest.raises((KeyboardInterrupt, fairviz.InputError)):
        write_folder({**tiny.tables, "test": Failing()}, folder)
    assert list(tmp_path.rglob("*")) == [folder] * exists
    write_folder(tiny.tables, folder, {"README.md": b"About"})
    assert (fairviz.load(folder).fingerprint, (folder / "README.md").read_text()) == (tiny.fingerprint, "About")


@posix
def test_an_output_never_is_or_becomes_an_input(tmp_path):
    tables = builders.random_tables(0)
    tables.pop("test").to_csv(apart := tmp_path / "held.csv", index=False)
    data = fairviz.load(folder := builders.write_folder(tmp_path / "export", tables), test=apart)
    (tmp_path / "link.csv").symlink_to(folder / "train.csv")
    (tmp_path / "alias").symlink_to(folder)
    for path in (apart, folder / "train.csv", tmp_path / "link.csv", folder):
        with pytest.raises(fairviz.InputError, match="is an input"):
            require_safe_output(path, data)
    for path in (folder / "lists.csv", tmp_path / "alias" / "pairs.parquet", folder / "test"):
        with pytest.raises(fairviz.InputError, match="next run would read it"):
            require_safe_output(path, data)
    for path in (tmp_path / "lists.csv", folder / "report.html", folder / "new_recommendations.csv"):
        require_safe_output(path, data)


def test_a_carriage_return_splits_no_row(tmp_path):
    table = pd.DataFrame({"item_id": ["a\rb", "c"], "title": ["x\r=1+1", "\r=2"], "n": [1, 2]})
    assert pd.read_csv(io.StringIO(to_csv(table))).to_numpy().tolist() == [["a\rb", "x\r=1+1", 1], ["c", "'\r=2", 2]]
    write_table(table, tmp_path / "items.csv")
    assert fairviz.load(tmp_path).item_ids.tolist() == ["a\rb", "c"]


@pytest.mark.parametrize("details", [{"title": ["-50% Bundle", "=1+1"]}, {"title": ["a", "b"], "=brand": ["'x", "y"]}])
def test_a_zip_comes_back_the_same_and_holds_no_formula(tmp_path, details):
    vectors = builders.vectors("item", [[-1, 0], [0, 1]])
    data = fairviz.load(item_embeddings=vectors, items=vectors[["item_id"]].assign(**details))
    (path := tmp_path / "vectors.zip").write_bytes(to_zip(data.tables))
    assert fairviz.load(path).items.to_dict("list") == details
    assert zipfile.ZipFile(path).namelist() == ["item_embeddings.csv", "items.parquet"]


def test_a_header_never_becomes_a_formula():
    assert to_csv(pd.DataFrame({"=1+1": [1]})) == "'=1+1\n1\n"
