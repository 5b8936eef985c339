"""The one resampler. An interval says how much a figure would differ with other users, or other units of any kind.

A draw is the number of times that each unit is counted. A figure takes a units × draws matrix of those, and gives
an array whose last axis is the draws.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from fairviz.core.arrays import Array
from fairviz.core.progress import Progress, Step, silent

RISK = 0.05
# A block of draws holds about this many counts, and at most this many draws.
BLOCK_CELLS = 1_000_000
WIDEST_BLOCK = 100

Figure = Callable[[Array], Array]


@dataclass(frozen=True)
class Draws:
    """`inflation` turns the variance among the draws into that of the figure itself."""

    n_units: int
    n_draws: int
    draw: Callable[[np.random.Generator, int], Array]
    inflation: float = 1.0
    stage: str = "Drawing users"
    seed: int = 0

    def figures(self, figure: Figure, progress: Progress = silent, *, n_rows: int = 0) -> Array:
        """Every call makes the same draws, so figures are paired. `n_rows` is the size of what `figure` holds."""
        random = np.random.default_rng(self.seed)
        width = np.clip(BLOCK_CELLS // max(self.n_units, n_rows, 1), 1, WIDEST_BLOCK)
        blocks = []
        for done in range(0, self.n_draws, width):
            progress(Step(self.stage, done / self.n_draws))
            numbers = range(done, min(done + width, self.n_draws))
            times = np.array([self.draw(random, number) for number in numbers], float)
            blocks.append(figure(np.ascontiguousarray(times.T)))
        return np.concatenate(blocks, axis=-1)

    def variance(self, figures: Array) -> Array:
        """Draws in which a figure is undefined are left out. If all are, it is NaN."""
        return self.inflation * np.ma.filled(np.ma.masked_invalid(figures).var(axis=-1), np.nan)


def bootstrap(n_units: int, n_draws: int) -> Draws:
    """As many units again, with replacement."""

    def draw(random: np.random.Generator, number: int) -> Array:
        return np.bincount(random.integers(n_units, size=n_units), minlength=n_units)

    return Draws(n_units, n_draws, draw)


def bootstrap_of_kinds(sizes: Array, n_draws: int) -> Draws:
    """The same, where many units are equal. A draw counts each kind, which is far cheaper."""
    n_units = sizes.sum()
    shares = sizes / n_units
    return Draws(len(sizes), n_draws, lambda random, number: random.multinomial(n_units, shares))


def jackknife(n_units: int, most_parts: int) -> Draws:
    """All units but one part of them. It suits figures that turn on rare events, which a bootstrap cannot add.

    >>> draws = jackknife(4, 4)
    >>> values = np.array([1, 2, 3, 6])
    >>> variance = draws.variance(draws.figures(lambda times: values @ times / times.sum(axis=0)))
    >>> bool(np.isclose(variance, values.var(ddof=1) / 4))
    True
    """
    n_parts = min(most_parts, n_units)
    parts = np.random.default_rng(0).permutation(n_units) % n_parts
    return Draws(n_units, n_parts, lambda random, part: parts != part, n_parts - 1, "Leaving users out")


def subsamples(n_units: int, size: float, n_draws: int, seed: int = 0) -> Draws:
    """`size` units on average, without replacement. Halves vary about as much as whole samples do."""

    def draw(random: np.random.Generator, number: int) -> Array:
        return random.permutation(n_units) < max(int(size + (number + 0.5) / n_draws), 1)

    return Draws(n_units, n_draws, draw, seed=seed)


def margin(variance: Any, n_units: Any, risk: float = RISK) -> Any:
    """Half the width of an interval, by Student's t."""
    return special.stdtrit(n_units - 1, 1 - risk / 2) * np.sqrt(variance)
