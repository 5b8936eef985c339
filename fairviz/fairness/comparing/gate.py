"""Whether a comparison passes a CI job."""

from collections.abc import Sequence

from fairviz.core.errors import InputError
from fairviz.fairness.comparing.bootstrap import FEWEST_USERS, OF_ACCURACY, OF_PAIRS, SIGNS
from fairviz.fairness.comparing.result import Comparison
from fairviz.fairness.gate import MOST_WITHOUT_VECTOR


def gated_measures(words: Sequence[str]) -> list[str]:
    measures = [name.strip().lower().replace("-", "_") for word in words for name in word.split(",")]
    if unknown := [name for name in measures if name not in SIGNS]:
        raise InputError(f"--fail-if-worse is '{unknown[0]}'. Choose one of {', '.join(SIGNS)}.")
    return measures


def worse_rows(comparison: Comparison, measures: Sequence[str]) -> list[dict[str, object]]:
    """Those whose whole interval is on the worse side. A gate that could not have failed is refused."""
    rows = [row for row in comparison.differences if row["measure"] in measures]
    if worse := [row for row in rows if row["verdict"] == "worse"]:
        return worse
    for row in rows:
        name, measure, unjudged = row["model"], row["measure"], comparison.lineup.unjudged[row["model"]]
        if row["verdict"] == "undefined" or (measure in OF_PAIRS and not comparison.first.similar_pairs):
            needs = " with a test item" if measure in OF_ACCURACY else ""
            needs = ", and a look-alike pair that is shown" if measure in OF_PAIRS else needs
            raise InputError(f"{measure} cannot be judged for {name}: it needs {FEWEST_USERS} shared users{needs}.")
        if measure in OF_PAIRS and unjudged > MOST_WITHOUT_VECTOR:
            raise InputError(
                f"In {name}, {unjudged:.1%} of the list slots hold an item without a vector, which no audit can judge. "
                f"A gate on {measure} passes only up to {MOST_WITHOUT_VECTOR:.0%}."
            )
    return []
