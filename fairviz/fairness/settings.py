"""What an audit is asked, and the α that follows from it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from fairviz.core import limits
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, silent
from fairviz.core.views import LIKENESSES, for_audience, under_likeness
from fairviz.fairness.metrics.disparity import RANK_WEIGHTS, Tolerance
from fairviz.fairness.similarity.pairs import PairFinder, Pairs
from fairviz.io.readers.choices import flag_for

DEFAULT_BETA = 0.1
DEFAULT_SHARE = 0.005
PAPER_BETAS = (0.01, 0.05, 0.1)
# The settings that are text. Each has a flag and a link parameter of its name.
WORDS = ("rank_weight", "likeness", "across", "audience")


def require_range(name: str, value: float | None, low: float, high: float = math.inf) -> None:
    if value is not None and not (low <= value <= high and math.isfinite(value)):
        span = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of {low:g} or more"
        raise InputError(f"{name} is {value}. Choose a number {span}.")


@dataclass(frozen=True)
class Settings:
    """None means the default. α is a distance or a share of pairs; the tolerance is β or a slope."""

    alpha: float | None = None
    similar_share: float | None = None
    beta: float | None = None
    lipschitz: float | None = None
    k: int | None = None
    device: str = "auto"
    recommended_only: bool = False
    rank_weight: str | None = None
    likeness: str | None = None
    # A column of the items: only pairs from different groups of it count.
    across: str | None = None
    # COLUMN=VALUE: only these users count.
    audience: str | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Settings":
        """From those of a function's arguments that are settings."""
        return cls(**{each.name: arguments[each.name] for each in fields(cls) if arguments.get(each.name) is not None})

    def __post_init__(self) -> None:
        if self.alpha is not None and self.similar_share is not None:
            raise InputError("Give α (--alpha) or a share of pairs (--similar-share), not both.")
        if self.beta is not None and self.lipschitz is not None:
            raise InputError("Give β (--beta) or a Lipschitz slope (--lipschitz), not both.")
        require_range("α", self.alpha, 0, 2)
        require_range("The similar share", self.similar_share, 0, 1)
        require_range("β", self.beta, 0, 1)
        require_range("The Lipschitz slope", self.lipschitz, 0)
        for name, choices in (("rank_weight", RANK_WEIGHTS), ("likeness", LIKENESSES)):
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"{flag_for(name)} is {getattr(self, name)}. Choose {' or '.join(choices)}.")

    def over(self, saved: "Settings") -> "Settings":
        """What is given here wins, and the rest is `saved`'s."""
        groups = ("alpha", "similar_share"), ("beta", "lipschitz"), *((name,) for name in ("k", *WORDS))
        missing = [name for group in groups if all(getattr(self, each) is None for each in group) for name in group]
        return replace(self, **{name: getattr(saved, name) for name in missing})

    @property
    def constant_beta(self) -> float | None:
        if self.lipschitz is not None:
            return None
        return DEFAULT_BETA if self.beta is None else self.beta

    def tolerance(self, pairs: Pairs) -> Tolerance:
        if self.lipschitz is not None:
            return Tolerance.lipschitz(self.lipschitz, pairs.distance)
        return Tolerance.constant(DEFAULT_BETA if self.beta is None else self.beta)


def view_for(dataset: Dataset, settings: Settings) -> Dataset:
    return under_likeness(for_audience(dataset.whole, settings.audience), settings.likeness)


def pairs_within_limit(wanted: float) -> int:
    # Short of the limit, since the search has to overshoot a little to find the exact α.
    return min(round(wanted), int(limits.PAIRS * 0.9))


def resolve_alpha(
    dataset: Dataset, finder: PairFinder, settings: Settings, progress: Progress = silent
) -> tuple[float, tuple[str, ...]]:
    """The distance that the settings mean, and anything the user should know about it."""
    notes = finder.copies.notes(dataset.item_ids)
    if settings.alpha is not None:
        return settings.alpha, notes
    if settings.similar_share is not None:
        return finder.alpha_for_share(settings.similar_share, progress), notes
    if dataset.default_alpha is not None:
        return dataset.default_alpha, notes
    wanted = math.ceil(max(DEFAULT_SHARE * finder.distinct_total, (dataset.n_items - finder.copies.n_spare) / 2))
    if (n_pairs := pairs_within_limit(wanted)) < wanted:
        share = n_pairs / max(finder.distinct_total, 1)
        notes += (f"The default α would pass the pair limit, so {share:.3%} of pairs is used.",)
    return finder.alpha_for_distinct(n_pairs, progress), notes
