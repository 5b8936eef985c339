"""The models that a visitor can compare, and which of them the link chooses."""

from typing import NamedTuple

from fairviz.fairness.comparing.entrants import Models, named
from fairviz.fairness.settings import Settings, as_share
from fairviz.ui import session, state
from fairviz.ui.library import LIBRARY
from fairviz.ui.models import identity, own_data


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
        """The model whose vectors say which items are alike. It stays the same when the baseline is swapped."""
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
    """First the open data and the models that came with it, and then the visitor's other uploads."""
    workspace = session.workspace()
    work = session.work()
    stored = workspace.own_models()
    uploads = own_data()
    upload_name = uploads.pop(session.data_key(), None)

    entries = list(stored.items())
    may_be_renamed = work.name or not workspace.models
    if upload_name and may_be_renamed:
        entries[0] = upload_name, entries[0][1]
    link_names = [name.replace("|", "/") for name in stored]
    for key, name in uploads.items():
        dataset = LIBRARY.peek(key).dataset
        entries.append((name, dataset))
        link_names.append(identity(dataset))

    # Equal names are told apart here, so only the order says which model is which.
    models = named(entries)
    in_link = dict(zip(models, link_names, strict=True))
    came_with_data = list(models)[: len(stored)]
    uploaded = list(models)[len(stored) :]
    added = [name for name in uploaded if in_link[name] in work.added_models]
    saved_judge = dict(zip(stored, came_with_data, strict=True)).get(workspace.likeness_of or "")
    return Offer(models, in_link, came_with_data[1:] + added, saved_judge)
