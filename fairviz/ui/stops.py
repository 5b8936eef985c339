"""Where the α slider can stand."""

import math

from fairviz.fairness.similarity.default_alpha import DEFAULT_SHARE, LOOK_ALIKES_EACH, pairs_within_limit
from fairviz.fairness.similarity.pairs import PairFinder

# Pairs found ahead of the slider, so that moving it is only a recount.
PAIRS_AHEAD = 2_000_000


def share_stops(finder: PairFinder) -> list[float]:
    """Up to 2% of pairs or 200,000 pairs, whichever is more; in a huge catalogue, four times the default."""
    total = max(finder.total, 1)
    if total <= 60:
        return [pairs / total for pairs in range(1, total + 1)]
    widest = min(pairs_within_limit(max(0.02 * total, 200_000)) / total, 1)
    if DEFAULT_SHARE * total > pairs_within_limit(DEFAULT_SHARE * total) + 1:
        widest = min(widest, 4 * LOOK_ALIKES_EACH / math.sqrt(2 * total))
    rounded = (float(f"{step}e{power}") for power in range(-9, 1) for step in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8))
    return [share for share in rounded if max(1 / total, widest / 1000) <= share < widest * 0.99] + [widest]
