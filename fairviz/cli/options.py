"""Flags that several commands share. Each group is a function whose result a command receives."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from fairviz import api
from fairviz.cli import output
from fairviz.core import schema
from fairviz.core.errors import InputError
from fairviz.core.views import LIKENESSES
from fairviz.fairness.metrics.disparity import RANK_WEIGHTS
from fairviz.fairness.settings import Settings
from fairviz.io.readers.choices import Choices
from fairviz.io.readers.names import ALL_ROLES
from fairviz.io.writing import require_safe_output
from fairviz.methods.method import COMPARISON
from fairviz.methods.options import GOALS, Option
from fairviz.methods.registry import all_options, methods
from fairviz.workspace.saved import SUFFIX, Analysis

Command = Callable[..., None]
# Called with the paths that the command will write, which are checked against what was read.
OpenData = Callable[..., Analysis]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on stdout.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Save = Annotated[Path | None, typer.Option(help=f"Save the data, settings and runs as one {SUFFIX} file.")]


def with_groups(command: Command) -> Command:
    """The command with each parameter that is named after a group replaced by that group's flags."""
    own = inspect.signature(command).parameters
    known = {
        "open_data": data_flags,
        "settings": settings_flags,
        "options": _option_flags(own),
        "sweep_options": _option_flags(GOALS),
    }
    groups: dict[str, Any] = {name: group for name, group in known.items() if name in own}
    flags = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**given: Any) -> None:
        built = {name: groups[name](**{flag: given.pop(flag) for flag in flags[name]}) for name in groups}
        command(**built, **given)

    return _declared(
        run, [each for name in own for each in (flags[name].values() if name in flags else [own[name]])], {}
    )


def _declared(function: Any, parameters: list[inspect.Parameter], more: Mapping[str, Any]) -> Any:
    """`more` holds the annotations of further flags, which default to None."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters += [inspect.Parameter(name, keyword, default=None, annotation=hint) for name, hint in more.items()]
    function.__signature__ = inspect.Signature([parameter.replace(kind=keyword) for parameter in parameters])
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return function


def _option_flags(left_out: Collection[str]) -> Any:
    def flag(option: Option) -> Any:
        owners = ", ".join(name for name, method in methods().items() if option.name in method.options())
        names = f"{option.flag}/--no-{option.flag[2:]}" if option.default is True else option.flag
        help_text = f"{option.help} For {owners}." + f" Default: {option.default}." * bool(option.default)
        details = typer.Option(
            names,
            help=help_text,
            metavar="FILE" if option.name == "pairs" else "|".join(map(str, option.choices)) or None,
            rich_help_panel="Methods' options",
        )
        return Annotated[option.kind | None, details]

    flags = {name: flag(option) for name, option in all_options().items() if name not in left_out}
    return _declared(lambda **given: {name: value for name, value in given.items() if value is not None}, [], flags)


def _pairs(flag: str, entries: list[str] | None) -> dict[str, str]:
    if wrong := [entry for entry in entries or [] if "=" not in entry]:
        raise InputError(f"{flag} takes NAME=VALUE, not '{wrong[0]}'.")
    return dict(entry.split("=", 1) for entry in entries or [])


def _file_option(help_text: str, metavar: str) -> Any:
    return typer.Option(help=help_text, metavar=metavar, rich_help_panel="Reading files")


def data_flags(
    data: Annotated[
        str | None, typer.Argument(help=f"A folder, a zip, a {SUFFIX} file, or movies, shop or tiny.")
    ] = None,
    column: Annotated[list[str] | None, _file_option("Name a column, as user_id=Shopper.", "NAME=HEADER")] = None,
    where: Annotated[list[str] | None, _file_option("Keep only these rows, as Algorithm=ALS.", "HEADER=VALUE")] = None,
    encoding: Annotated[str, _file_option("Of text files without a byte-order mark.", "NAME")] = "utf-8",
    decimal: Annotated[str | None, _file_option("The decimal mark, where it is in doubt.", "MARK")] = None,
    **files: str | None,
) -> OpenData:
    """Gives a function, so that other flags are checked before the data is read."""
    by_role = {role: path for role, path in files.items() if path is not None}
    choices = Choices({}, _pairs("--column", column), _pairs("--where", where), encoding, decimal)

    def open_data(
        *outputs: Path | None,
        default: str | None = None,
        also_read: str | None = None,
        plays: str = "",
        beside: str | None = None,
    ) -> Analysis:
        if beside is not None:  # Another model's export, which is read the same way and shares --test.
            return api.open_data(beside, {role: by_role[role] for role in {schema.TEST} & by_role.keys()}, choices)
        written = [path.resolve() for path in outputs if path]
        if len(set(written)) < len(written):
            raise InputError("Two outputs name the same file. Give each its own.")
        analysis = api.open_data(data if data or by_role else default, by_role, choices)
        for path in filter(None, outputs):
            require_safe_output(path, analysis.dataset, [Path(also_read)] if also_read else [], plays)
        absent = {run.maker.summary for run in analysis.runs if run.method not in (*methods(), COMPARISON)}
        output.say(*sorted(absent), stderr=True)
        return analysis

    return open_data


_declared(
    data_flags,
    list(inspect.signature(data_flags).parameters.values())[:-1],
    {
        role: Annotated[str | None, _file_option(f"The file for {role}.", "FILE")]
        for role in ALL_ROLES
        if role != schema.LAYOUT
    },
)


def settings_flags(
    alpha: Annotated[float | None, typer.Option(help="α: how alike two items must be, as a cosine distance.")] = None,
    similar_share: Annotated[float | None, typer.Option(help="α as a share of all pairs. Default 0.005.")] = None,
    beta: Annotated[float | None, typer.Option(help="β: the coverage gap allowed. Default 0.1.")] = None,
    lipschitz: Annotated[float | None, typer.Option(help="Allow a gap of this times the distance, not β.")] = None,
    k: Annotated[int | None, typer.Option("--k", help="The length of a list. Default 10.")] = None,
    rank_weight: Annotated[
        str | None,
        typer.Option(metavar="|".join(RANK_WEIGHTS), help="What a lower place in a list counts. Default flat."),
    ] = None,
    likeness: Annotated[
        str | None,
        typer.Option(
            metavar="|".join(LIKENESSES), help="Default: content if there are similarity_embeddings, else model."
        ),
    ] = None,
    across: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Count only pairs from different groups of this column of items."),
    ] = None,
    audience: Annotated[
        str | None, typer.Option(metavar="COLUMN=VALUE", help="Count only the users of this group.")
    ] = None,
    device: Device = "auto",
) -> dict[str, Any]:
    settings = asdict(Settings.among(locals()))
    return {name: value for name, value in settings.items() if name != "recommended_only"}
