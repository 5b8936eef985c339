"""Does a recommender treat look-alike items alike, and what does it cost to fix?

The names in `__all__` are public, and stay compatible. Everything in the subpackages is internal.
"""

from fairviz.api import (
    alike,
    apply,
    audit,
    compare,
    embed,
    explain,
    gate,
    groups,
    load,
    measures,
    mitigate,
    open_analysis,
    plan,
    report,
    save_analysis,
    serve,
    simulate,
    sweep,
    train,
)
from fairviz.core.dataset import Dataset
from fairviz.core.errors import Cancelled, InputError
from fairviz.core.options import Lambda, Option
from fairviz.fairness.audit import Audit
from fairviz.fairness.causes.explanation import Explanation
from fairviz.fairness.comparing.comparison import Comparison
from fairviz.fairness.gating.gate import Ruling
from fairviz.fairness.grouping.groups import Groups
from fairviz.fairness.logs.arms import Arms
from fairviz.fairness.logs.planning import Plan
from fairviz.fairness.logs.timeline import Timeline
from fairviz.fairness.metrics.exposure import Measures
from fairviz.methods.method import Method
from fairviz.methods.mitigation import Mitigation
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import Problem
from fairviz.methods.registry import register_method
from fairviz.serving.reranker import Reranker
from fairviz.simulation.simulation import Simulation

__all__ = [
    "Arms",
    "Audit",
    "Cancelled",
    "Comparison",
    "Dataset",
    "Explanation",
    "Groups",
    "InputError",
    "Lambda",
    "Measures",
    "Method",
    "Mitigation",
    "Option",
    "Outcome",
    "Plan",
    "Problem",
    "Reranker",
    "Ruling",
    "Simulation",
    "Timeline",
    "alike",
    "apply",
    "audit",
    "compare",
    "embed",
    "explain",
    "gate",
    "groups",
    "load",
    "measures",
    "mitigate",
    "open_analysis",
    "plan",
    "register_method",
    "report",
    "save_analysis",
    "serve",
    "simulate",
    "sweep",
    "train",
]
