"""Does a recommender treat look-alike items alike, and what does it cost to fix?

The names in `__all__` are public, and stay compatible. Everything in the subpackages is internal.
"""

from fairviz.api import (
    audit,
    compare,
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
from fairviz.data.dataset import Dataset
from fairviz.metrics.exposure import Measures
from fairviz.mitigation.result import Mitigation

__all__ = [
    "Audit",
    "Cancelled",
    "Dataset",
    "InputError",
    "Measures",
    "Mitigation",
    "audit",
    "compare",
    "load",
    "measures",
    "mitigate",
    "open_analysis",
    "report",
    "save_analysis",
    "serve",
    "sweep",
    "train",
]
