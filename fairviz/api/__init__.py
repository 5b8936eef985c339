"""The Python API. `fairviz/__init__.py` exports it, and nothing else in the package is public."""

from fairviz.api.auditing import audit
from fairviz.api.comparing import compare
from fairviz.api.grouping import groups
from fairviz.api.making import embed, train
from fairviz.api.measuring import measures
from fairviz.api.mitigating import apply, mitigate, sweep
from fairviz.api.opening import load, open_analysis, open_data, save_analysis
from fairviz.api.showing import report, serve

__all__ = [
    "apply",
    "audit",
    "compare",
    "embed",
    "groups",
    "load",
    "measures",
    "mitigate",
    "open_analysis",
    "open_data",
    "report",
    "save_analysis",
    "serve",
    "sweep",
    "train",
]
