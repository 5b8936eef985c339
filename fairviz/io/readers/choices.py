"""What the user can settle when a file is ambiguous, and the question that asks for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from fairviz.core.errors import InputError
from fairviz.core.text import plain

SKIP = "skip"
# In place of a header: no column has this meaning.
NONE = "none"
# Offered for text that is not UTF-8.
ENCODINGS = ("windows-1252", "windows-1250", "windows-1251", "macintosh", "shift_jis", "gbk")


@dataclass(frozen=True)
class Choices:
    """`roles` maps a file to its role; `columns` maps 'user_id' or 'train.user_id' to a header."""

    roles: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, str] = field(default_factory=dict)
    encoding: str = "utf-8"
    decimal: str | None = None

    def without(self, *keys: str) -> "Choices":
        """Less these entries of `columns` and `where`."""
        columns, where = ({k: v for k, v in each.items() if k not in keys} for each in (self.columns, self.where))
        return replace(self, columns=columns, where=where)


class Unmatched(InputError):
    """The choice under `key` names something that this data lacks. It may be meant for another model's files."""

    def __init__(self, problem: object, *, key: str) -> None:
        super().__init__(str(problem))
        self.key = key


class Settleable(InputError):
    """An error that a choice may mend. A page, which has no flags, shows `problem` alone."""

    def __init__(self, problem: object, *, flag: str) -> None:
        super().__init__(f"{problem} Settle it with {flag}.")
        self.problem = str(problem)


class Ambiguous(Settleable):
    """An error that one choice would mend. `field` and `key` say where in `Choices` the answer goes.

    `options` are the answers, or map each to its meaning.
    """

    def __init__(
        self,
        problem: str,
        *,
        flag: str,
        field: str,
        options: Sequence[str] | Mapping[str, str],
        key: str = "",
    ) -> None:
        super().__init__(problem, flag=flag)
        self.field = field
        self.key = key
        self.options = list(options)
        self.meanings = dict(options) if isinstance(options, Mapping) else {}


def encoding_of(file: str, data: bytes, answer: str) -> str:
    """`answer` lists NAME or FILE=NAME, with commas. A bare NAME is for the files that raise the question."""
    entries = {plain(key): name.strip() for key, _, name in (entry.rpartition("=") for entry in answer.split(","))}
    if plain(file) in entries or entries.get("", "utf-8") == "utf-8":
        return entries.get(plain(file), "utf-8")
    # Text in UTF-16 passes for UTF-8 with NUL bytes.
    is_utf8 = b"\0" not in data and len(data.decode(errors="ignore").encode()) == len(data)
    return "utf-8" if is_utf8 else entries[""]


def flag_for(role: str) -> str:
    return "--" + role.replace("_", "-")
