"""What the user can settle when a file is ambiguous, and the question that asks for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from fairviz.base.errors import InputError

SKIP = "skip"


@dataclass(frozen=True)
class Choices:
    """`roles` maps a file to its role; `columns` maps 'user_id' or 'train.user_id' to a header."""

    roles: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, str] = field(default_factory=dict)
    encoding: str = "utf-8"
    decimal: str | None = None


class Ambiguous(InputError):
    """An error that one choice would mend. `field` and `key` say where in `Choices` the answer goes."""

    def __init__(
        self,
        problem: str,
        *,
        flag: str,
        field: str,
        options: Sequence[str],
        key: str = "",
        preview: pd.DataFrame | None = None,
    ) -> None:
        super().__init__(f"{problem} Settle it with {flag}.")
        self.problem, self.field, self.key, self.options = problem, field, key, list(options)
        self.preview = None if preview is None else preview.iloc[:5, :12].astype(str)


def flag_for(role: str) -> str:
    return "--" + role.replace("_", "-")
