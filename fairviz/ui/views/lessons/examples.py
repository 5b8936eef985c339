"""The lessons' own small examples, on the same path as any data."""

from typing import Any

from fairviz.core.dataset import Dataset
from fairviz.fairness.audit import Audit
from fairviz.methods.mitigation import Mitigation
from fairviz.workspace.workspace import Workspace


def audit_of(example: Dataset, **settings: Any) -> Audit:
    workspace = Workspace(example)
    return workspace.audit(workspace.request(device="cpu", **settings))


def fix_of(before: Audit, method: str, **options: Any) -> Mitigation:
    workspace = Workspace.of(before)
    return workspace.fix(workspace.request(method=method, **options))
