"""A visitor's own models: what each is called, what stands for it in a link, and which are being compared."""

import hashlib
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.fairness.comparing.entrants import Models, named
from fairviz.io.upload import NAMELESS
from fairviz.ui import session, state
from fairviz.ui.library import LIBRARY
from fairviz.ui.work import SHELF


def identity(dataset: Dataset) -> str:
    """It follows the content, so an old link never shows an edited upload. Unlike a token, it opens nothing."""
    return hashlib.sha256(f"{dataset.fingerprint}{dataset.details_hash}".encode()).hexdigest()[:8]


def own_data() -> dict[str, str]:
    """Keys and names of the uploads that this visitor has opened."""
    session.work()
    names, marks = dict[str, str](), dict[str, str]()
    for key, work in SHELF.work_of(session.visitor()).items():
        if key not in LIBRARY.public():
            with suppress(InputError):  # It has just expired.
                dataset = LIBRARY.peek(key).dataset
                names[key], marks[key] = work.name or dataset.name, identity(dataset)[:4]
    taken = Counter([*names.values(), *LIBRARY.public().values(), NAMELESS])
    return {key: name if taken[name] == 1 else f"{name} {marks[key]}" for key, name in names.items()}


def name_of_open_data() -> str:
    return own_data().get(session.data_key()) or session.dataset().name


class Offer(NamedTuple):
    """Every model by its name, with the open data first, and each name's form in a link."""

    models: Models
    in_link: dict[str, str]
    by_default: list[str]

    def name_for(self, setting: str) -> str | None:
        return next((name for name, form in self.in_link.items() if form == state.get(setting)), None)

    def chosen(self) -> Models:
        first, *others = self.models
        wanted = state.get("models")
        names = (
            self.by_default if wanted is None else [name for name in others if self.in_link[name] in wanted.split("|")]
        )
        return {name: self.models[name] for name in (first, *names)}

    def is_incomplete(self) -> bool:
        """Whether the link names a model that this visitor lacks."""
        return not {*filter(None, (state.get("models") or "").split("|"))} <= {*self.in_link.values()}


def offer() -> Offer:
    workspace, uploads = session.workspace(), own_data()
    own = list(workspace.own_models().items())
    forms = [name.replace("|", "/") for name, _ in own]
    if (name := uploads.pop(session.data_key(), None)) and not workspace.models:
        own[0] = name, own[0][1]
    others = [(name, LIBRARY.peek(key).dataset) for key, name in uploads.items()]
    models = named([*own, *others])
    forms += [identity(dataset) for _, dataset in others]
    return Offer(models, dict(zip(models, forms, strict=True)), list(models)[1 : len(own)])
