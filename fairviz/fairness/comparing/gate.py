"""Whether a comparison passes a CI job."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fairviz.core.errors import InputError
from fairviz.core.table import plain
from fairviz.fairness.comparing.comparison import Comparison
from fairviz.fairness.comparing.differences import FEWEST_USERS, OF_PAIRS, SIGNS
from fairviz.fairness.comparing.joint import JOINT_SIGNS, joint_differences
from fairviz.fairness.gate import MOST_WITHOUT_VECTOR, ceilings
from fairviz.fairness.logs.timeline import Timeline

MOST_WITHOUT_LIST = 0.05
ALL_SIGNS = SIGNS | JOINT_SIGNS


@dataclass(frozen=True)
class Gate:
    """A model fails if a measure's whole interval is worse by more than `tolerance` times the first model's value."""

    measures: tuple[str, ...]
    tolerance: float = 0
    allows_missing_users: bool = False

    @classmethod
    def of(cls, words: Sequence[str], tolerance: float, allows_missing_users: bool) -> "Gate":
        known, names = {plain(name): name for name in ALL_SIGNS}, [name for word in words for name in word.split(",")]
        if unknown := [name for name in names if plain(name) not in known]:
            raise InputError(f"--fail-if-worse is '{unknown[0]}'. Choose one of {', '.join(ALL_SIGNS)}.")
        if not 0 <= tolerance < 1:
            raise InputError(f"--tolerance is {tolerance:g}. Choose a share from 0 to under 1, such as 0.05.")
        if not names and (tolerance or allows_missing_users):
            raise InputError("--tolerance and --allow-missing-users are for a gate. Add --fail-if-worse.")
        return cls(tuple(dict.fromkeys(known[plain(name)] for name in names)), tolerance, allows_missing_users)

    def further_rows(self, comparison: Comparison) -> list[dict[str, Any]]:
        """The differences that it needs, and a comparison does not have."""
        return joint_differences(comparison.audits, [name for name in self.measures if name in JOINT_SIGNS])

    def failed(self, comparison: Comparison, differences: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """A gate that could not have failed is refused."""
        rows = [row for row in differences if row["measure"] in self.measures]
        worse = [row for row in rows if row["verdict"] == "worse"]
        if failed := [
            row for row in worse if min(abs(row["low"]), abs(row["high"])) > self.tolerance * abs(row["before"])
        ]:
            return failed
        for row in rows:
            self._require_judged(comparison, row["model"], row["measure"], is_defined=row["verdict"] != "undefined")
        return []

    def fails_over_time(self, timeline: Timeline) -> bool:
        if others := [name for name in self.measures if name != "shortfall"]:
            raise InputError(f"Over a log's periods the gate takes shortfall, and not {others[0]}.")
        if self.measures and timeline.change["low"] > self.tolerance * timeline.change["before"]:
            return True
        if self.measures and not ceilings(timeline.audit).get("bias"):
            raise InputError("shortfall cannot be judged: the rule binds no pair.")
        if self.measures and (unjudged := timeline.audit.reach.share_without_vector) > MOST_WITHOUT_VECTOR:
            raise InputError(
                f"{unjudged:.1%} of the impressions are of an item without a vector, which no audit can judge. "
                f"A gate passes only up to {MOST_WITHOUT_VECTOR:.0%}."
            )
        return False

    def _require_judged(self, comparison: Comparison, name: str, measure: str, *, is_defined: bool) -> None:
        unjudged, missing = comparison.lineup.unjudged[name], comparison.lineup.missing[name]
        if measure in OF_PAIRS and not (is_defined and ceilings(comparison.first).get("bias")):
            needs = f"{FEWEST_USERS} shared users, and a look-alike pair that is shown and that the rule binds"
            raise InputError(f"{measure} cannot be judged for {name}: it needs {needs}.")
        if not is_defined:
            more = " `fairviz measures` says why it is undefined." * (measure in JOINT_SIGNS)
            tested = " with a test item" * (measure not in ("gini", "items_shown"))
            raise InputError(
                f"{measure} cannot be judged for {name}: it needs {FEWEST_USERS} shared users{tested}.{more}"
            )
        if measure in OF_PAIRS and unjudged > MOST_WITHOUT_VECTOR:
            raise InputError(
                f"In {name}, {unjudged:.1%} of the list slots hold an item without a vector, which no audit can judge. "
                f"A gate on {measure} passes only up to {MOST_WITHOUT_VECTOR:.0%}."
            )
        if missing > MOST_WITHOUT_LIST and not self.allows_missing_users:
            raise InputError(
                f"{name} has no list for {missing:.1%} of the first model's users, whom the gate cannot judge. It "
                f"passes only up to {MOST_WITHOUT_LIST:.0%}. If that is expected, add --allow-missing-users."
            )
