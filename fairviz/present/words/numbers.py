"""Numbers as text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    detail: str
    meaning: str


def percent(share: float | None, digits: int = 1) -> str:
    """Never rounds a share that is short of all, or more than none, to all or none."""
    if share is None:
        return "undefined"
    step = 10**-digits / 100
    if 0 < share < step / 2 or 1 - step / 2 <= share < 1:
        return f"<{step:.{digits}%}" if share < 0.5 else f">{1 - step:.{digits}%}"
    return f"{share:z.{digits}%}".replace("-", "−")


def percent_range(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys([percent(low), percent(high)]))


def amount(reach: float) -> str:
    return f"{round(reach):,}" if reach >= 10 or reach % 1 == 0 else f"{reach:.2g}"


def audience(coverage: float) -> str:
    """Under a rank weight, a person counts for less the lower the item is in their list."""
    if coverage and isinstance(coverage, float):
        return f"a rank-weighted {amount(coverage)} people"
    return "no one" if coverage == 0 else "1 person" if coverage == 1 else f"{coverage:,} people"


def shown(reach: float, unit: str) -> str:
    """Follows the word "shown"."""
    is_weighted = isinstance(reach, float) and reach > 0
    number = f"a rank-weighted {amount(reach)}" if is_weighted else f"{reach:,}"
    if unit == "page":
        return f"on {number} pages" if reach not in (0, 1) else f"on {'one' if reach else 'no'} page"
    if unit == "result list":
        return f"for {number} queries" if reach not in (0, 1) else f"for {'one' if reach else 'no'} query"
    if unit == "list" or not reach:
        return f"to {audience(reach)}"
    if unit == "view" and is_weighted:
        return f"a weighted {amount(reach)} times"
    return "once" if reach == 1 and not is_weighted else f"{number} times"


def lists(reach: float, unit: str = "list") -> str:
    return f"1 {unit}" if reach == 1 else f"{amount(reach)} {unit}s"


def count_change(old: int, new: int) -> str:
    return f"stay at {new:,}" if old == new else f"{'fall' if new < old else 'rise'} from {old:,} to {new:,}"
