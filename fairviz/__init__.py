"""Does a recommender treat look-alike items alike, and what does it cost to fix?

The names in `__all__` are public, and stay compatible. Everything in the subpackages is internal.
"""

from fairviz.api import (
    apply,
    audit,
    compare,
    embed,
    groups,
    load,
    measures,
    mitigate,
    open_analysis,
    report,
    save_analysis,
    serve,
    sweep,
    train,
)
from fairviz.auditing.audit import Audit
from fairviz.base.errors import Cancelled, InputError
from fairviz.comparing.result import Comparison
from fairviz.data.dataset import Dataset
from fairviz.grouping.result import Groups
from fairviz.metrics.exposure import Measures
from fairviz.mitigation.method import Method
from fairviz.mitigation.options import Lambda, Option
from fairviz.mitigation.outcome import Outcome
from fairviz.mitigation.problem import Problem
from fairviz.mitigation.registry import register_method
from fairviz.mitigation.result import Mitigation
from fairviz.serving.reranker import Reranker

__all__ = [
    "Audit",
    "Cancelled",
    "Comparison",
    "Dataset",
    "Groups",
    "InputError",
    "Lambda",
    "Measures",
    "Method",
    "Mitigation",
    "Option",
    "Outcome",
    "Problem",
    "Reranker",
    "apply",
    "audit",
    "compare",
    "embed",
    "groups",
    "load",
    "measures",
    "mitigate",
    "open_analysis",
    "register_method",
    "report",
    "save_analysis",
    "serve",
    "sweep",
    "train",
]
