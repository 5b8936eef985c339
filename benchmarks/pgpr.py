"""PGPR on a dataset folder with a knowledge graph: `python -m benchmarks.pgpr FOLDER [OUT]`. OUT keeps the model."""

import sys
import time
from pathlib import Path

import pandas as pd

import fairviz
from benchmarks.measuring import Table
from fairviz.core.schema import CANDIDATES, HEAD, ITEM_ID, KNOWLEDGE_GRAPH, PATH_COLUMNS, RELATION, TAIL, TRAIN, USER_ID
from fairviz.io.writing import write_folder


def false_steps(log: fairviz.Dataset, candidates: pd.DataFrame) -> int:
    """How many steps of the exported paths are in neither `train` nor the knowledge graph."""
    bought = log.tables[TRAIN].assign(relation=TRAIN)[[ITEM_ID, RELATION, USER_ID]]
    facts = log.tables[KNOWLEDGE_GRAPH]
    links = [bought, facts[[HEAD, RELATION, TAIL]], facts[[TAIL, RELATION, HEAD]]]
    paths = candidates.dropna(subset=list(PATH_COLUMNS)).assign(first=TRAIN)
    (item, out, node, back) = PATH_COLUMNS
    steps = [paths[columns] for columns in ([item, "first", USER_ID], [item, out, node], [ITEM_ID, back, node])]
    known, taken = (
        pd.concat(part.set_axis([HEAD, RELATION, TAIL], axis=1) for part in parts).drop_duplicates()
        for parts in (links, steps)
    )
    return len(taken) - len(taken.merge(known))


if __name__ == "__main__":
    log = fairviz.load(sys.argv[1])
    training = fairviz.train(log, "pgpr", device="cpu")
    busy = time.process_time()
    candidates = training.dataset.tables[CANDIDATES]
    if sys.argv[2:]:
        write_folder(training.dataset.tables, Path(sys.argv[2]))
    Table(training.dataset).row("training", training.seconds, f"{busy:.0f} s of processor time, {training.accuracy}")
    print(*training.notes, sep="\n")
    print(f"{len(candidates):,} candidates. Steps of their paths that the data lacks: {false_steps(log, candidates)}")
