"""Are the pairs alike? `python -m benchmarks.alike FOLDER [pairs] [sentences] [speed]`, on Amazon Beauty.

The judge is the graph's `also_viewed`, which no likeness reads. A pair is co-viewed if shoppers looked at two or more
of the same products beside both. Pairs with an item that has no such record are left out.
"""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
from scipy import sparse

import fairviz
from benchmarks.factor_models import refactored
from benchmarks.measuring import Table, fastest, fresh_run, timed
from fairviz.methods.run import run_mitigation
from fairviz.workspace.request import Request

WIDEST = 300
SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def viewed_beside(data: fairviz.Dataset) -> sparse.csr_array:
    graph = data.tables["knowledge_graph"]
    facts = graph[(graph["relation"] == "also_viewed") & graph["head"].isin(data.item_ids)].drop_duplicates()
    products, distinct = pd.factorize(facts["tail"])
    entries = np.ones(len(facts)), (data.item_ids.get_indexer(facts["head"]), products)
    return sparse.csr_array(entries, (data.n_items, len(distinct)))


def judge(name: str, audit: fairviz.Audit, viewed: sparse.csr_array) -> None:
    first, second = audit.pairs.first, audit.pairs.second
    is_co_viewed = (viewed[first] * viewed[second]).sum(axis=1) >= 2
    has_record = np.diff(viewed.indptr) > 0
    is_known = has_record[first] & has_record[second]
    widest = audit.worst_pairs(WIDEST, is_known)
    print(
        f"{name:<44}α {audit.alpha:.3f} {audit.similar_pairs:8,} pairs, {is_co_viewed[is_known].mean():.1%} co-viewed, "
        f"{is_co_viewed[widest].mean():.1%} of the widest {WIDEST}"
    )


def by_content(data: fairviz.Dataset, model: str | None) -> fairviz.Audit:
    tables = {**data.tables, "items": data.tables["items"].drop(columns="category")}
    return fairviz.audit(fairviz.load(**tables, similarity_embeddings=fairviz.embed(data, model=model)))


def pairs(data: fairviz.Dataset) -> None:
    viewed = viewed_beside(data)
    judge("The default", fairviz.audit(data), viewed)
    judge("The default, on ALS", fairviz.audit(refactored(data, "als")), viewed)
    judge("embed's vectors, with no category", by_content(data, None), viewed)
    untitled = fairviz.load(**{**data.tables, "items": data.tables["items"].drop(columns="title")})
    judge("A category, with no titles", fairviz.audit(untitled), viewed)
    judge("Across brands", fairviz.audit(data, across="brand"), viewed)
    judge("The paper's rule", fairviz.audit(data, likeness="model"), viewed)


def sentences(data: fairviz.Dataset) -> None:
    judge("A sentence model, with no category", by_content(data, SENTENCE_MODEL), viewed_beside(data))


def speed(data: fairviz.Dataset) -> None:
    table = Table(data)
    with tempfile.TemporaryDirectory() as cache:

        def audit(*flags: str) -> None:
            command = [sys.executable, "-m", "fairviz", "audit", str(data.paths[0]), *flags]
            subprocess.run(command, env=os.environ | {"FAIRVIZ_CACHE": cache}, check=True, capture_output=True)

        table.row("fairviz audit, the first time", timed(audit)[1])
        table.row("after that", fastest(audit))
        table.row("under the paper's rule", fastest(lambda: audit("--likeness", "model")))
    before = fresh_run(data, "boost-flow").before
    for lam in (0.5, 0.71, 1.4, 2, 2.8, 4):
        result, seconds = timed(lambda lam=lam: run_mitigation(before, Request().but(lam=lam).maker))  # type: ignore[misc]
        table.row(f"λ moves to {lam}", seconds, f"gap {result.optimality_gap:.1%}")


if __name__ == "__main__":
    beauty = fairviz.load(sys.argv[1])
    for part in sys.argv[2:] or ("pairs", "speed"):
        {"pairs": pairs, "sentences": sentences, "speed": speed}[part](beauty)
