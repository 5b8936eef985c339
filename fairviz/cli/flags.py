"""The flags that commands share. Each is derived from a setting, a method's option or a role."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from fairviz import api
from fairviz.cli import output
from fairviz.core import schema
from fairviz.core.errors import InputError
from fairviz.core.files import require_writable
from fairviz.core.options import Option
from fairviz.fairness.changes.named_pairs import as_text
from fairviz.fairness.gating.gate import GATE
from fairviz.fairness.settings import SETTINGS
from fairviz.io.readers.choices import Choices
from fairviz.io.readers.names import ALL_ROLES
from fairviz.io.writing import require_safe_output
from fairviz.methods.mitigation import Mitigation
from fairviz.methods.registry import all_options, methods
from fairviz.workspace.request import Request
from fairviz.workspace.saved import SUFFIX, Absent, require_saved_name
from fairviz.workspace.workspace import Workspace

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on stdout.")]
Device = Annotated[str, typer.Option(help=SETTINGS["device"].help)]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Save = Annotated[
    Path | None, typer.Option(metavar="FILE", help=f"Save the data, settings and runs as one {SUFFIX} file.")
]
GroupBy = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="A column of items, such as brand. --min-group-share uses it too.")
]
Against = Annotated[str, typer.Option(metavar="OTHER", help="The item to set it against. Default: a look-alike.")]
UserGroupBy = Annotated[str | None, typer.Option(metavar="COLUMN", help="A column of users, or activity or taste.")]

Own = Annotated[
    str | None, typer.Option(metavar="COLUMN=VALUE", help="The platform's own group of items. Is it favoured?")
]

# `--help` opens on these. The others follow in panels of their own.
MOST_USED = ("alpha", "beta", "lam", "max_score_loss", "model")


def _reading(kind: Any, help_text: str, placeholder: str) -> Any:
    return Annotated[kind | None, typer.Option(help=help_text, metavar=placeholder, rich_help_panel="Reading files")]


ROLES = {role: _reading(str, f"The file for {role}.", "FILE") for role in ALL_ROLES if role != schema.LAYOUT}
READING = {
    "data": Annotated[str | None, typer.Argument(help=f"A folder, a zip, a {SUFFIX} file, or a sample's name.")],
    "column": _reading(list[str], "Name a column, as user_id=Shopper.", "NAME=HEADER"),
    "where": _reading(list[str], "Keep only these rows, as Algorithm=ALS.", "HEADER=VALUE"),
    "encoding": _reading(str, f"Of text files without a byte-order mark. Default: {Choices.encoding}.", "NAME"),
    "decimal": _reading(str, "The decimal mark, where it is in doubt.", "MARK"),
    **ROLES,
}


@dataclass(frozen=True)
class Flags:
    """The shared flags that were given."""

    values: Mapping[str, Any]

    def asked(self) -> dict[str, Any]:
        """As keywords of a request."""
        given = {name: value for name, value in self.values.items() if name not in READING}
        return given | ({"pairs": as_text(given["pairs"])} if "pairs" in given else {})

    def of_gate(self) -> dict[str, Any]:
        return {name: value for name, value in self.values.items() if name in GATE}

    def of_audit(self) -> dict[str, Any]:
        return {name: value for name, value in self.values.items() if name in SETTINGS}

    @property
    def choices(self) -> Choices:
        columns, where = (_assignments(name, self.values.get(name, [])) for name in ("column", "where"))
        return Choices({}, columns, where, self.values.get("encoding", Choices.encoding), self.values.get("decimal"))

    @property
    def roles(self) -> dict[str, str]:
        return {role: path for role, path in self.values.items() if role in ROLES}

    def open(
        self,
        *outputs: Path | None,
        save: Path | None = None,
        also_read: Path | None = None,
        plays: str = "",
        **how: Any,
    ) -> Workspace:
        """The data. What can be refused without it is refused first, and then any output that would harm it."""
        Request().but(**{name: value for name, value in self.asked().items() if name in (*SETTINGS, *all_options())})
        require_outputs(*outputs, save=save)
        workspace = api.open_data(self.values.get("data"), self.roles, self.choices, **how)
        other_inputs = [Path(each) for each in (also_read, self.values.get("pairs")) if each]
        for path in filter(None, outputs):
            require_safe_output(path, workspace.dataset, other_inputs, plays)
        makers = (run.maker for run in workspace.runs if isinstance(run, Mitigation))
        output.say(*sorted({maker.summary for maker in makers if isinstance(maker, Absent)}), stderr=True)
        return workspace

    def open_models(self, others: Sequence[str], save: Path | None) -> list[Workspace]:
        """The data, and further models. Those are read the same way, and share --test."""
        if not others:
            return [self.open(save=save)]
        require_outputs(save=save)
        test = {role: path for role, path in self.roles.items() if role == schema.TEST}
        opened = api.open_models(
            [(self.values.get("data"), self.roles), *((each, test) for each in others)], self.choices
        )
        for rival in opened[1:]:
            if save:
                require_safe_output(save, rival.dataset)
        return opened


def require_outputs(*outputs: Path | None, save: Path | None = None) -> None:
    paths = [path for path in (*outputs, save) if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("Two outputs name the same file. Give each its own.")
    if save:
        require_saved_name(save)
    for path in paths:
        require_writable(path)


def _assignments(flag: str, entries: list[str]) -> dict[str, str]:
    wrong = [entry for entry in entries if "=" not in entry]
    if wrong:
        raise InputError(f"--{flag} takes NAME=VALUE, not '{wrong[0]}'.")
    return dict(entry.split("=", 1) for entry in entries)


def _flag(option: Option, panel: str, more_help: str = "") -> Any:
    is_switch = option.kind is bool and (option.default or option.name in SETTINGS)
    details = typer.Option(
        f"{option.flag}/--no-{option.flag[2:]}" if is_switch else option.flag,
        help=option.help + more_help + (f" Default: {option.default}." if option.default else ""),
        metavar=option.placeholder or "|".join(map(str, option.choices)) or None,
        rich_help_panel=None if option.name in MOST_USED else panel,
    )
    return Annotated[option.kind | None, details]


def setting_flags(*left_out: str) -> dict[str, Any]:
    return flags_of({name: option for name, option in SETTINGS.items() if name not in left_out}, "What counts")


def gate_flags(*names: str) -> dict[str, Any]:
    return flags_of({name: GATE[name] for name in names}, "The gate")


def flags_of(options: Mapping[str, Option], panel: str) -> dict[str, Any]:
    return {name: _flag(option, panel) for name, option in options.items()}


def option_flags(*left_out: str) -> dict[str, Any]:
    def owners(name: str) -> str:
        names = [method.name for method in methods().values() if name in method.options()]
        return f" For {', '.join(names)}." if len(names) < len(methods()) else ""

    options = {name: option for name, option in all_options().items() if name not in left_out}
    return {name: _flag(option, "More about the fix", owners(name)) for name, option in options.items()}


def with_flags(command: Callable[..., None], shared: Mapping[str, Any]) -> Callable[..., None]:
    """Typer reads flags from a signature. This one has the shared flags, which reach the command as its `Flags`."""
    _, *own = inspect.signature(command).parameters.values()
    shared = {name: hint for name, hint in shared.items() if name not in [each.name for each in own]}

    @wraps(command)
    def run(**given: Any) -> None:
        values = {name: given.pop(name) for name in shared}
        command(Flags({name: value for name, value in values.items() if value is not None}), **given)

    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [inspect.Parameter(name, keyword, default=None, annotation=hint) for name, hint in shared.items()]
    # DATA comes before the command's own arguments.
    parameters = sorted([*(each.replace(kind=keyword) for each in own), *added], key=lambda each: each.name != "data")
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
