"""Real databases for the SQL recipe. Each loads tables from CSV files, as a user would, and runs one query."""

import io
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import pytest

TYPES = {"score": "double precision", "boost": "double precision", "score_scale": "double precision", "k": "integer"}


def on_duckdb(query, tables):
    """DuckDB guesses the columns' types, so a blank one is text."""
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        for name, table in tables.items():
            table.to_csv(path := f"{folder}/{name}.csv", index=False)
            database.read_csv(path).to_table(name)
        return database.sql(query).df().astype({"user_id": str, "item_id": str})


def _program(name):
    found = shutil.which(name) or next(iter(sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))), None)
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed.")


@contextmanager
def postgresql():
    """A server of its own, on a socket in a scratch folder. It refuses to run as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *words, **more):
            command = [_program(program), *words]
            return subprocess.run(
                command, user=user, cwd=folder, check=True, stdout=subprocess.PIPE, text=True, **more
            ).stdout

        def run(query, tables):
            script = []
            for name, table in tables.items():
                columns = ", ".join(f"{column} {TYPES.get(column, 'text')}" for column in table)
                rows = table.to_csv(index=False, header=False)
                script += [
                    f"CREATE TEMP TABLE {name} ({columns});",
                    f"COPY {name} FROM STDIN CSV;",
                    rows + "\\.",
                    f"ANALYZE {name};",
                ]
            flags = ["-h", folder, "-U", "fairviz", "-d", "postgres", "-qX", "--csv", "-v", "ON_ERROR_STOP=1"]
            found = call("psql", *flags, input="\n".join([*script, query, ";"]))
            return pd.read_csv(io.StringIO(found), dtype={"user_id": str, "item_id": str})

        call("initdb", "-D", "data", "-U", "fairviz", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        call("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", f"-k {folder} -c listen_addresses=")
        try:
            yield run
        finally:
            call("pg_ctl", "stop", "-D", "data", "-m", "immediate")
