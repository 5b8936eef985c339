"""The path behind each item of one user's lists."""

import numpy as np
import pandas as pd

from fairviz.core.arrays import EMPTY
from fairviz.fairness.changes.change import Change
from fairviz.present.words.paths import reasons
from fairviz.ui import blocks


def show(result: Change, user: int) -> None:
    dataset = result.before.dataset
    items = pd.unique(np.append(result.before.lists[user], result.after.lists[user]))
    sentences = reasons(dataset, user, items[items != EMPTY])
    if sentences:
        blocks.text("Why the model offers each of these, as it could tell the user:")
    for item, sentence in sentences.items():
        blocks.heading(dataset.titles[item], sentence)
