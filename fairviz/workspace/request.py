"""What is asked. Flags, keywords and links all become a `Request`, which owns every default."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from fairviz.core.errors import InputError
from fairviz.core.options import GOALS, changed
from fairviz.fairness.gating.gate import GATE, Gate
from fairviz.fairness.settings import SETTINGS, Settings
from fairviz.methods.method import Method
from fairviz.methods.registry import all_options, method_named, unmet_promise
from fairviz.simulation.scenario import Scenario

# Where no method is named, the first of these that can do what is asked.
DEFAULT_METHODS = ("boost-flow", "flow")
# As a method: leave the lists as they are.
NO_FIX = "none"


@dataclass(frozen=True, kw_only=True)
class Request:
    """Make one with `but`, which checks each value."""

    settings: Settings = field(default_factory=Settings)
    # A method's name, `NO_FIX`, or `COMPARISON` for the lists of the data's other model.
    method: str = ""
    # Those of the methods' options that were given.
    options: tuple[tuple[str, Any], ...] = ()
    item_group_by: str = ""
    user_group_by: str = ""
    # The group that is the platform's own, as COLUMN=VALUE.
    own: str = ""
    likeness_of: str = ""
    # What is to be explained, and beside what: each an id, or words of a title.
    item: str = ""
    against: str = ""
    # The periods in which a log is followed through time.
    every: str = "week"
    # The column that names the arms of a test in a log.
    arms: str = ""
    # The share of clicks whose loss a planned test is to rule out.
    click_loss: float = 0.02
    scenario: Scenario = field(default_factory=Scenario)
    # Whether VoCD takes the settings' pairs and β, and not its authors'.
    vocd: bool = False
    gate: Gate = field(default_factory=Gate)

    @classmethod
    def of(cls, settings: Settings, maker: Method) -> "Request":
        """The shortest request for this run, so that equal runs have equal requests."""
        return cls(settings=settings, method=maker.name, options=tuple(sorted(maker.changed_options().items())))

    def but(self, **given: Any) -> "Request":
        """With these settings, options and fields. None is not given."""
        given = {name: value for name, value in given.items() if value is not None}
        known = all_options()
        own = {name: given.pop(name) for name in _FIELDS if name in given}
        settings = self.settings.but({name: given.pop(name) for name in SETTINGS if name in given})
        own["gate"] = own.get("gate", self.gate).but({name: given.pop(name) for name in GATE if name in given})
        unknown = [name for name in given if name not in known]
        if unknown:
            raise InputError(
                f"There is no setting or option '{unknown[0]}'. There are {', '.join([*SETTINGS, *known])}."
            )
        options = dict(self.options) | {name: known[name].read(value) for name, value in given.items()}
        if sum(options.get(goal, False) is not False for goal in GOALS[:3]) > 1:
            raise InputError("Give only one of λ (--lambda), --strict and --max-score-loss.")
        return replace(self, settings=settings, options=tuple(sorted(options.items())), **own)

    def grouped(self, group_by: str | None, user_group_by: str | None) -> "Request":
        """For a result by groups. The method is told of them only if it is to act on them."""
        has_floors = "min_group_share" in dict(self.options)
        return self.but(item_group_by=group_by, user_group_by=user_group_by, group_by=group_by if has_floors else None)

    @cached_property
    def maker(self) -> Method:
        """The method, with those of the options that it has."""
        options = dict(self.options)
        wanted = [method_named(name) for name in ([self.method] if self.method else DEFAULT_METHODS)]
        for method in (method for method in wanted if not unmet_promise(method, options)):
            return method(**{name: value for name, value in options.items() if name in method.options()})
        raise InputError(unmet_promise(wanted[-1], options))

    def notes_on_method(self) -> tuple[str, ...]:
        """What was asked of the fix, and is not done."""
        maker = self.maker
        known = all_options()
        notes = []
        if not self.method and maker.name != DEFAULT_METHODS[0]:
            notes.append(f"{method_named(DEFAULT_METHODS[0]).label} cannot do what is asked, so {maker.label} is used.")
        for name, value in self.options:
            is_unused = name not in maker.options() and (
                value not in (known[name].default, known[name].lifted) or name == "lam"
            )
            if is_unused:
                notes.append(f"{maker.label} has no {known[name].label}, so {known[name].flag} is not used.")
        is_lambda_idle = "lam" in dict(self.options) and "lam" in maker.options() and not maker.uses_lambda
        if is_lambda_idle:
            notes.append(f"{maker.label} closes named pairs whatever the cost, so --lambda is not used.")
        return tuple(notes)

    def without(self, *names: str, why: str) -> tuple["Request", tuple[str, ...]]:
        """With these settings at their defaults, and a note on each that was not."""
        unused = [SETTINGS[name] for name in names if name in changed(self.settings)]
        settings = replace(self.settings, **{option.name: option.default for option in unused})
        return replace(self, settings=settings), tuple(f"{option.flag} is not used: {why}." for option in unused)


_FIELDS = [each.name for each in fields(Request) if each.name not in ("settings", "options")]
