"""A visitor's own data sets: what each is called, what stands for it in a link, and adding one."""

import hashlib
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.fairness.comparing.entrants import named
from fairviz.io.upload import NAMELESS
from fairviz.ui import session, state
from fairviz.ui.library import LIBRARY
from fairviz.ui.work import SHELF
from fairviz.workspace.saved import runs_on
from fairviz.workspace.workspace import Workspace


def identity(dataset: Dataset) -> str:
    """Names a data set in a link by its content, so an old link never shows an edited one. It grants no access."""
    return hashlib.sha256(f"{dataset.fingerprint}{dataset.details_hash}".encode()).hexdigest()[:8]


def own_data() -> dict[str, str]:
    """Keys and names of the uploads that this visitor has opened."""
    # This puts the open data on the visitor's shelf, if it is not there yet.
    session.work()
    names = dict[str, str]()
    marks = dict[str, str]()
    for key, work in SHELF.work_of(session.visitor()).items():
        if key not in LIBRARY.public():
            with suppress(InputError):  # It has just expired.
                dataset = LIBRARY.peek(key).dataset
                names[key] = work.name or dataset.name
                marks[key] = identity(dataset)[:4]
    taken = Counter([*names.values(), *LIBRARY.public().values(), NAMELESS])
    return {key: name if taken[name] == 1 else f"{name} {marks[key]}" for key, name in names.items()}


def name_of_open_data() -> str:
    """As its owner gave it. Only the lists of data add a mark, where two share a name."""
    return session.work().name or session.dataset().name


def add_copy(dataset: Dataset, name: str, *, with_runs: bool = False) -> str:
    """A changed copy of the open data, compared with the same models. Returns its key."""
    old = session.work()
    # A sample's name on the command line would open the sample, and not this copy.
    is_of_sample = bool(session.dataset().description)
    dataset = replace(dataset, name=name, arguments=() if is_of_sample else dataset.arguments)
    others = list(session.workspace().own_models().items())[1:]
    is_compared_with_new_lists = dataset.new_lists is not None and not session.workspace().models
    compared = named([(name, dataset), *others]) if others and not is_compared_with_new_lists else {}
    runs = runs_on(dataset, old.runs) if with_runs else ()
    key = session.add_data(Workspace(dataset, runs=runs, models=compared))
    new = session.work(key)
    new.is_own = True
    new.added_models = list(old.added_models)
    return key


def add_beside(dataset: Dataset) -> str:
    """Another model, to compare with the open data. Returns its key."""
    key = session.add_data(Workspace(dataset))
    session.work(key).is_own = True
    session.work().added_models.append(identity(dataset))
    if state.get("models") is not None:
        state.put("models", "|".join(filter(None, [state.get("models"), identity(dataset)])))
    return key
