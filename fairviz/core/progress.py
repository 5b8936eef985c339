"""How long work reports on itself. A callback cancels the work by raising `Cancelled`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from fairviz.core.arrays import Array


@dataclass(frozen=True)
class Step:
    """Where the work stands. `point` is a new point of a training curve, when there is one."""

    stage: str
    fraction: float
    point: Mapping[str, float] | None = None
    # A method's best lists so far, which keep every limit.
    draft: Array | None = None


Progress = Callable[[Step], None]


def silent(step: Step) -> None:
    """The callback for callers who do not watch."""


def within(progress: Progress, stage: str, fraction: float | None = None) -> Progress:
    """The callback for one stage of a longer work. `fraction` replaces the stage's own."""
    return lambda step: progress(Step(f"{stage}: {step.stage}", step.fraction if fraction is None else fraction))
