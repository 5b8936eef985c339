"""A visitor's own models: what each is called, what stands for it in a link, and which are being compared."""

import hashlib
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.fairness.comparing.entrants import Models, named
from fairviz.fairness.settings import Settings, as_share
from fairviz.io.upload import NAMELESS
from fairviz.ui import session, state
from fairviz.ui.library import LIBRARY
from fairviz.ui.work import SHELF
from fairviz.workspace.saved import runs_on
from fairviz.workspace.workspace import Workspace


def identity(dataset: Dataset) -> str:
    """It follows the content, so an old link never shows an edited upload. Unlike a token, it opens nothing."""
    return hashlib.sha256(f"{dataset.fingerprint}{dataset.details_hash}".encode()).hexdigest()[:8]


def own_data() -> dict[str, str]:
    """Keys and names of the uploads that this visitor has opened."""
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
    dataset = replace(dataset, name=name, arguments=() if session.dataset().description else dataset.arguments)
    others = list(session.workspace().own_models().items())[1:]
    derives_its_own = dataset.new_lists is not None and not session.workspace().models
    compared = named([(name, dataset), *others]) if others and not derives_its_own else {}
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


class Offer(NamedTuple):
    """Every model by its name, with the open data first, and each name's form in a link."""

    models: Models
    in_link: dict[str, str]
    by_default: list[str]
    # The model whose vectors a saved comparison was judged by.
    saved_judge: str | None

    @property
    def open_name(self) -> str:
        return next(iter(self.models))

    def name_for(self, setting: str) -> str | None:
        return next((name for name, form in self.in_link.items() if form == state.get(setting)), None)

    def chosen(self) -> Models:
        """With the open data first."""
        names = self.by_default
        if state.get("models") is not None:
            wanted = state.get("models").split("|")
            names = [name for name in list(self.models)[1:] if self.in_link[name] in wanted]
        return {name: self.models[name] for name in (self.open_name, *names)}

    def in_order(self) -> Models:
        """The chosen ones, with the baseline first."""
        chosen = self.chosen()
        baseline = self.name_for("baseline")
        return {baseline: chosen[baseline]} | chosen if baseline in chosen else chosen

    def judges(self) -> list[str]:
        return [name for name, model in self.chosen().items() if model.similarity_vectors is not None]

    def judge(self) -> str | None:
        """The model whose vectors say which items are alike. A swap of the baseline leaves it."""
        judges = self.judges()
        wishes = (self.name_for("likeness_of"), self.saved_judge, *judges)
        return next((name for name in wishes if name in judges), None)

    def settings(self) -> Settings:
        """A distance means something only among the vectors that it was chosen for. Others get the same share."""
        settings = session.request().settings
        is_as_saved = settings.alpha == session.workspace().settings.alpha
        chosen_for = self.saved_judge if self.saved_judge and is_as_saved else self.open_name
        if self.judge() in (None, chosen_for) or self.models[chosen_for].similarity_vectors is None:
            return settings
        return as_share(self.models[chosen_for], settings)

    def is_incomplete(self) -> bool:
        """Whether the link names a model that this visitor lacks."""
        wanted = (state.get("models") or "").split("|")
        return any(form and form not in self.in_link.values() for form in wanted)


def offer() -> Offer:
    workspace = session.workspace()
    uploads = own_data()
    own = list(workspace.own_models().items())
    forms = [name.replace("|", "/") for name, _ in own]
    stored_names = [name for name, _ in own]
    name = uploads.pop(session.data_key(), None)
    may_be_renamed = session.work().name or not workspace.models
    if name and may_be_renamed:
        own[0] = name, own[0][1]
    others = [(name, LIBRARY.peek(key).dataset) for key, name in uploads.items()]
    models = named([*own, *others])
    forms += [identity(dataset) for _, dataset in others]
    in_link = dict(zip(models, forms, strict=True))
    added = [name for name in list(models)[len(own) :] if in_link[name] in session.work().added_models]
    saved_judge = dict(zip(stored_names, models, strict=False)).get(workspace.likeness_of or "")
    return Offer(models, in_link, [*list(models)[1 : len(own)], *added], saved_judge)
