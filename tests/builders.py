"""Small seeded data sets for the tests."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

import fairviz


def vectors(kind, values, ids=None):
    frame = pd.DataFrame(np.asarray(values, float)).add_prefix("e")
    frame.insert(0, f"{kind}_id", ids or [f"{kind[0]}{row:03d}" for row in range(len(frame))])
    return frame


def pairs(rows, *more):
    return pd.DataFrame(rows, columns=["user_id", "item_id", *more])


def random_tables(seed, n_users=40, n_items=24, dimensions=4):
    """Items in tight groups with unequal lengths, so that look-alikes get unequal reach."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(max(n_items // 5, 2), dimensions))
    items = centres[random.integers(len(centres), size=n_items)] + 0.25 * random.normal(size=(n_items, dimensions))
    items *= random.lognormal(0, 0.3, (n_items, 1))
    chosen = [random.permutation(n_items)[:4] for _ in range(n_users)]

    def interactions(part):
        return pairs([(f"u{user:03d}", f"i{item:03d}") for user, row in enumerate(chosen) for item in row[part]])

    return {
        "item_embeddings": vectors("item", items),
        "user_embeddings": vectors("user", random.normal(size=(n_users, dimensions))),
        "train": interactions(slice(0, min(2, n_items // 5))),
        "test": interactions(slice(2, 4)),
    }


def random_data(seed, *size):
    return fairviz.load(**random_tables(seed, *size))


def with_coverage(angles, coverage, **more):
    """Items at these angles, each held by this many one-item lists."""
    listed = [f"i{item:03d}" for item, n in enumerate(coverage) for _ in range(n)]
    lists = pairs([(f"u{user:03d}", item, 1) for user, item in enumerate(listed)], "rank")
    radians = np.radians(angles)
    items = vectors("item", np.column_stack([np.cos(radians), np.sin(radians)]))
    return fairviz.load(item_embeddings=items, recommendations=lists, **more)


def write_folder(folder, tables):
    folder.mkdir(exist_ok=True)
    for role, table in tables.items():
        table.to_csv(folder / f"{role}.csv", index=False)
    return folder


def lists_of(result):
    return result.recommendations().groupby("user_id")["item_id"].agg(list).to_dict()


def documented_method():
    """The source of the example in docs/extending.md."""
    return re.search("```python\n(.*?)```", (Path(__file__).parents[1] / "docs/extending.md").read_text("utf-8"), re.S)[
        1
    ]


def install_documented_method(folder):
    """As pip would leave it, so that a process with this folder on its path finds the entry point."""
    (folder / "my_package.py").write_text(documented_method(), "utf-8")
    (info := folder / "my_package-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-package\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[fairviz.methods]\nspotlight = my_package:Spotlight\nbroken = nowhere:Nothing\n"
    )
    return str(folder)
