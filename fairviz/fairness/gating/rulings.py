"""A gate's ruling on each kind of result. What could not have failed is refused, and never passed."""

from collections.abc import Iterable, Mapping
from functools import singledispatch
from typing import Any

from fairviz.core.errors import InputError
from fairviz.fairness import unjudged
from fairviz.fairness.audit import Audit, judge
from fairviz.fairness.comparing.comparison import Comparison
from fairviz.fairness.comparing.differences import FEWEST_USERS, OF_PAIRS
from fairviz.fairness.comparing.joint import JOINT_SIGNS, joint_differences
from fairviz.fairness.gating.gate import GATE, Gate, Ruling
from fairviz.fairness.grouping.groups import Groups
from fairviz.fairness.logs.arms import Arms
from fairviz.fairness.logs.timeline import Timeline

MOST_WITHOUT_LIST = 0.05
_LIMITED = {"fail_above": "bias", "fail_above_shortfall": "shortfall_share"}


@singledispatch
def rule_on(result: object, gate: Gate) -> Ruling:
    raise InputError("A gate takes the result of audit, compare or groups.")


@rule_on.register
def _on_audit(audit: Audit, gate: Gate) -> Ruling:
    """An undefined figure fails, as nothing was compared."""
    gate.require_only(*_LIMITED, of="an audit")
    limits = {name: getattr(gate, name) for name in _LIMITED}
    ruling = Ruling([_against_limit(audit, name, limit) for name, limit in limits.items() if limit is not None])
    if ruling.checks and ruling.passed:
        unjudged.require_slots_judged(audit)
        unjudged.require_items_judged(audit)
    return ruling


def _against_limit(audit: Audit, name: str, limit: float) -> dict[str, Any]:
    measure = _LIMITED[name]
    value = getattr(audit, measure)
    ceiling = unjudged.ceilings(audit).get(measure, 0)
    if value is not None and limit >= ceiling:
        raise InputError(
            f"{GATE[name].flag} {limit:g} can never fail: under this rule, the {measure.replace('_', ' ')} is at "
            f"most {ceiling:.4g}. Set a lower limit, or allow a smaller gap."
        )
    row = {"measure": measure, "value": value, "limit": limit, "failed": value is None or value > limit}
    if audit.merit:
        # A merit can be chosen to excuse any gap.
        row["without_merit"] = getattr(without_merit(audit), measure)
    return row


def without_merit(audit: Audit) -> Audit:
    return judge(audit.reach, audit.settings.paper_rule(audit.pairs), audit.all_pairs, audit.settings)


def _by_interval(rows: Iterable[Mapping[str, Any]], gate: Gate) -> Ruling:
    """A measure fails if its whole interval is worse by more than the tolerance times the baseline's value."""

    def has_failed(row: Mapping[str, Any]) -> bool:
        if row["verdict"] != "worse":
            return False
        return min(abs(row["low"]), abs(row["high"])) > gate.tolerance * abs(row["before"])

    return Ruling([{**row, "failed": has_failed(row)} for row in rows if row["measure"] in gate.measures])


@rule_on.register
def _on_comparison(comparison: Comparison, gate: Gate) -> Ruling:
    gate.require_only("fail_if_worse", "tolerance", "allow_missing_users", of="a comparison")
    if "clicks" in gate.measures:
        raise InputError("clicks are judged between the arms of a log. Add --arms COLUMN.")
    further = joint_differences(comparison.audits, [name for name in gate.measures if name in JOINT_SIGNS])
    ruling = _by_interval(comparison.differences + further, gate)
    if ruling.passed:
        for row in ruling.checks:
            _require_model_judged(comparison, row, gate)
    return ruling


def _require_model_judged(comparison: Comparison, row: Mapping[str, Any], gate: Gate) -> None:
    name = row["model"]
    measure = row["measure"]
    is_unbound = measure in OF_PAIRS and not unjudged.ceilings(comparison.first).get("bias")
    if is_unbound or row["verdict"] == "undefined":
        raise InputError(f"{measure} cannot be judged for {name}: it needs {_needs(measure)}")
    if measure in OF_PAIRS:
        unjudged.require_little(comparison.lineup.unjudged[name], f"the slots of {name} hold an item without a vector")
        unjudged.require_items_judged(comparison.first)
    missing = comparison.lineup.missing[name]
    if missing > MOST_WITHOUT_LIST and not gate.allow_missing_users:
        raise InputError(
            f"{name} has no list for {missing:.1%} of the first model's users, whom the gate cannot judge. It "
            f"passes only up to {MOST_WITHOUT_LIST:.0%}. If that is expected, add --allow-missing-users."
        )


def _needs(measure: str) -> str:
    users = f"{FEWEST_USERS} shared users"
    if measure in OF_PAIRS:
        return f"{users}, and a look-alike pair that is shown and that the rule binds."
    if measure in JOINT_SIGNS:
        return f"{users} with a test item. `fairviz measures` says why it is undefined."
    if measure in ("gini", "items_shown"):
        return f"{users}."
    return f"{users} with a test item."


@rule_on.register
def _on_timeline(timeline: Timeline, gate: Gate) -> Ruling:
    gate.require_only("fail_if_worse", "tolerance", of="a log")
    for name in gate.measures:
        if name != "shortfall":
            raise InputError(f"Over a log's periods the gate takes shortfall, and not {name}.")
    ruling = _by_interval([{"measure": "shortfall", **timeline.change}], gate)
    if ruling.checks and ruling.passed:
        if timeline.why_not_judged:
            raise InputError(f"{timeline.why_not_judged} A gate passes only what it has judged.")
        unjudged.require_binding(timeline.audit)
        unjudged.require_slots_judged(timeline.audit)
        unjudged.require_items_judged(timeline.audit)
    return ruling


@rule_on.register
def _on_arms(arms: Arms, gate: Gate) -> Ruling:
    gate.require_only("fail_if_worse", "tolerance", of="a log")
    for name in gate.measures:
        if name not in ("shortfall", "clicks"):
            raise InputError(f"Between a log's arms the gate takes shortfall and clicks, and not {name}.")
    ruling = _by_interval(arms.differences, gate)
    if not ruling.passed:
        return ruling
    if "clicks" in gate.measures and not any(row["before"] for row in ruling.checks if row["measure"] == "clicks"):
        raise InputError("clicks cannot be judged: the baseline has none.")
    if "shortfall" in gate.measures:
        unjudged.require_binding(arms.audit)
        unjudged.require_items_judged(arms.audit)
        for arm in arms.arms.itertuples():
            unjudged.require_little(arm.share_without_vector, f"the impressions of {arm.arm} are without a vector")
            if not arm.share_with_look_alike:
                raise InputError(f"shortfall cannot be judged: {arm.arm} shows no item with a look-alike.")
    return ruling


@rule_on.register
def _on_groups(groups: Groups, gate: Gate) -> Ruling:
    gate.require_only("fail_if_favoured", of="groups")
    if not gate.fail_if_favoured:
        return Ruling()
    advantage = groups.advantage
    if advantage is None:
        raise InputError("--fail-if-favoured needs --own COLUMN=VALUE, the group in question.")
    if advantage.favoured is None:
        lacks = " ".join(dict.fromkeys(witness.why_silent for witness in advantage.witnesses if witness.why_silent))
        raise InputError(f"Favour cannot be judged: no witness settles it, and too few groups can be compared. {lacks}")
    return Ruling([{"measure": "favoured", "group": advantage.group, "failed": advantage.favoured}])
