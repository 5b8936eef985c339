"""What the user last chose, and the figures that the library gives for it. It knows nothing of the dashboard."""

from functools import cache

import fairviz
from fairviz.methods.registry import all_options, methods

DEFAULTS = {"beta": 0.1, "lambda": 1.0, "goal": "lambda", "budget": 0.02, "rank_weight": "flat", "title": ""}
OF_THE_AUDIT = {"alpha": "alpha", "share": "similar_share", "beta": "beta", "k": "k", "rank_weight": "rank_weight"}
OPTIONS = [name for name in all_options() if name not in ("lam", "max_score_loss", "strict", "pairs")]
OF_THE_FIX = ["method", "goal", "lambda", "budget", *OPTIONS]
FOLLOWED = [*OF_THE_AUDIT, *OF_THE_FIX, "title", "item", "pair"]
NUMBERS = ("alpha", "share", "beta", "k", "lambda", "budget")


def read_link(query):
    values = {name: query[name] for name in FOLLOWED if name in query}
    for name in values:
        if name in NUMBERS:
            values[name] = float(values[name])
        elif name in OPTIONS:
            values[name] = all_options()[name].read(values[name])
    return {name: value for name, value in values.items() if value != DEFAULTS.get(name)}


class Chosen:
    """`values` holds what is not at its default, by its name in the link."""

    def __init__(self, dataset):
        self.dataset = dataset
        self.values = {}
        # What the user had, for each setting that a button or a clicked run has set for itself.
        self.lent = {}

    def __getitem__(self, name):
        return self.values.get(name, DEFAULTS.get(name))

    def _store(self, changed):
        merged = self.values | changed
        self.values = {name: value for name, value in merged.items() if value not in (None, DEFAULTS.get(name))}

    def set(self, **changed):
        self._store(changed)
        self.lent = {name: value for name, value in self.lent.items() if name not in changed}

    def lend(self, **changed):
        self.lent = {name: self[name] for name in changed} | self.lent
        self._store(changed)

    def take_back(self):
        self.set(**self.lent)
        if self["goal"] == "pair":
            self.set(goal=None)

    def follow(self, pair, item=None):
        is_another = set((pair or "").split(",")) != set((self["pair"] or "").split(","))
        if is_another and self["goal"] == "pair":
            self.take_back()
        self.set(pair=pair, item=item)

    def _settings(self):
        return {keyword: self[name] for name, keyword in OF_THE_AUDIT.items() if self[name] is not None}

    def audit(self):
        return _audit(self.dataset, *self._settings().items())

    def fix(self):
        aims = {
            "lambda": {"lam": self["lambda"]},
            "budget": {"max_score_loss": self["budget"]},
            "strict": {"strict": True},
            "pair": {"pairs": (tuple((self["pair"] or "").split(",")),)},
        }
        options = aims[self["goal"]] | {name: self[name] for name in OPTIONS if self[name] is not None}
        if self["method"]:
            options = {name: value for name, value in options.items() if name in methods()[self["method"]].options()}
        return _fix(self.dataset, self["method"], *(self._settings() | options).items())


@cache
def _audit(dataset, *settings):
    return fairviz.audit(dataset, **dict(settings))


@cache
def _fix(dataset, method, *settings):
    """None where the library refuses, as the page then must."""
    try:
        return fairviz.mitigate(dataset, method, **dict(settings))
    except fairviz.InputError:
        return None
