"""What a gate is asked, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from fairviz.core.errors import InputError
from fairviz.core.options import Option, changed, options_of
from fairviz.core.text import plain
from fairviz.fairness.comparing.differences import SIGNS
from fairviz.fairness.comparing.joint import JOINT_SIGNS

MEASURES = (*SIGNS, *JOINT_SIGNS, "clicks")


@dataclass(frozen=True, kw_only=True)
class Gate:
    """Each field is a flag and a keyword. Make one with `but`, which checks each value."""

    fail_above: Annotated[float | None, Option("Exit 1 if the bias is higher.", 0, 1, placeholder="BIAS")] = None
    fail_above_shortfall: Annotated[
        float | None, Option("Exit 1 if the shortfall share is higher.", 0, 1, placeholder="SHARE")
    ] = None
    # Measures, with commas between them.
    fail_if_worse: Annotated[str, Option()] = ""
    tolerance: Annotated[
        float, Option("The gate lets a measure be worse by this share of the baseline's.", placeholder="SHARE")
    ] = 0.0
    allow_missing_users: Annotated[
        bool, Option("The gate may pass though a model lacks lists for over 5% of users.")
    ] = False

    fail_if_favoured: Annotated[bool, Option("Exit 1 if the group of --own is found to be favoured.")] = False

    def but(self, given: Mapping[str, Any]) -> "Gate":
        """With these values, checked. None is not given."""
        given = {name: value for name, value in given.items() if value is not None}
        if not isinstance(given.get("fail_if_worse", ""), str):
            given["fail_if_worse"] = ",".join(given["fail_if_worse"])
        gate = replace(self, **{name: GATE[name].read(value) for name, value in given.items()})
        if not 0 <= gate.tolerance < 1:
            raise InputError(f"--tolerance is {gate.tolerance:g}. Choose a share from 0 to under 1, such as 0.05.")
        has_idle_options = not gate.measures and (gate.tolerance or gate.allow_missing_users)
        if has_idle_options:
            raise InputError("--tolerance and --allow-missing-users are for a gate. Add --fail-if-worse.")
        return gate

    @property
    def measures(self) -> tuple[str, ...]:
        known = {plain(name): name for name in MEASURES}
        names = self.fail_if_worse.split(",") if self.fail_if_worse else []
        for name in names:
            if plain(name) not in known:
                raise InputError(f"--fail-if-worse is '{name}'. Choose one of {', '.join(MEASURES)}.")
        return tuple(dict.fromkeys(known[plain(name)] for name in names))

    def require_only(self, *names: str, of: str) -> None:
        for name in changed(self):
            if name not in names:
                raise InputError(f"{GATE[name].flag} is no gate on {of}. That takes {GATE[names[0]].flag}.")


GATE = options_of(Gate)


@dataclass(frozen=True)
class Ruling:
    """The result of `fairviz.gate`. `checks` has a row for each figure that was judged, with whether it `failed`."""

    checks: list[dict[str, Any]] = field(default_factory=list)

    @property
    def failures(self) -> list[dict[str, Any]]:
        return [row for row in self.checks if row["failed"]]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, object]:
        return {"passed": self.passed, "checks": self.checks}
