"""Which few of the measures to trust on the data at hand, and why."""

from fairviz.fairness.measuring import JointMeasures
from fairviz.fairness.metrics.exposure import Measures
from fairviz.present.words.numbers import Figure, percent
from fairviz.present.words.relevance import NEAR, share_with_a_hit

MANY_UNSHOWN = 0.1


def _reasons(measures: Measures) -> dict[str, tuple[str, str]]:
    """For each key to trust, its name and why."""
    found = {}
    unshown = 1 - measures.items_shown / max(measures.n_items, 1)
    if measures["Gini_our"] is not None:
        why = "It counts every item, shown or not, on a scale whose ends these lists could reach."
        found["Gini_our"] = "corrected Gini", f"Lower is fairer. {why}"
    elif measures["Gini_ori"] is not None:
        found["Gini_ori"] = (
            "Gini",
            "Lower is fairer. It counts every item, and is defined where the corrections are not.",
        )
    if unshown > MANY_UNSHOWN and measures["QF_ori"] is not None:
        why = f"{percent(unshown, 0)} of the items are never shown, which breaks Ent and blinds VoCD. QF counts them."
        found["QF_ori"] = "QF", f"Higher is fairer. {why}"
    if isinstance(measures, JointMeasures):
        if measures["DPFR"] is not None:
            why = "It asks for accuracy and even exposure at once. The other joint measures mostly follow the hits."
            found["DPFR"] = "DPFR", f"Lower is better. {why}"
        ibo = measures["IBO_our"]
        if ibo is not None and abs(ibo - share_with_a_hit(measures.judged)) > NEAR:
            why = "On this catalogue, one hit is not enough to beat random lists, so it says more than a count of hits."
            found["IBO_our"] = "IBO", f"Higher is fairer. {why}"
    return found


def trusted(before: Measures, after: Measures | None = None) -> list[Figure]:
    def value(key: str) -> str:
        sides = (side[key] for side in (before, after) if side is not None)
        return " → ".join("undefined" if each is None else f"{each:.3f}" for each in sides)

    return [Figure(name[0].upper() + name[1:], value(key), why, key) for key, (name, why) in _reasons(before).items()]


def advice(measures: Measures) -> str:
    names = [name for name, _ in _reasons(measures).values()]
    if not names:
        return "No measure is defined on this data."
    return f"On this data, trust {' and '.join(filter(None, [', '.join(names[:-1]), names[-1]]))}."
