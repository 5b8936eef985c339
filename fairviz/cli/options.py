"""Flags that several commands share. Each group is a function whose result a command receives."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from fairviz.auditing.settings import Settings
from fairviz.base.errors import InputError
from fairviz.data import schema
from fairviz.data.intake.choices import Choices
from fairviz.data.intake.names import ALL_ROLES
from fairviz.data.loading import load_dataset
from fairviz.experiments.saved import SUFFIX, Analysis, read_analysis
from fairviz.mitigation.problem import Options

Command = Callable[..., None]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on stdout.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
AllowHiding = Annotated[bool, typer.Option("--allow-hiding", help="Let ER and HB hide items, as the paper does.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Save = Annotated[Path | None, typer.Option(help=f"Save the data, settings and runs as one {SUFFIX} file.")]


def with_groups(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Replace each named parameter of a command by the flags of its group."""

    def decorate(command: Command) -> Command:
        flags = {name: inspect.signature(group).parameters for name, group in groups.items()}
        own = [p for p in inspect.signature(command).parameters.values() if p.name not in groups]
        merged = [*own, *(parameter for parameters in flags.values() for parameter in parameters.values())]

        @wraps(command)
        def run(**given: Any) -> None:
            built = {name: groups[name](**{flag: given.pop(flag) for flag in flags[name]}) for name in groups}
            command(**built, **given)

        _declare(run, merged)
        return run

    return decorate


def _declare(function: Any, parameters: list[inspect.Parameter]) -> None:
    function.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}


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
) -> Callable[..., Analysis]:
    """Gives a function, so that other flags are checked before the data is read."""
    by_role = {role: path for role, path in files.items() if path is not None}
    choices = Choices({}, _pairs("--column", column), _pairs("--where", where), encoding, decimal)

    def open_data(default: str | None = None) -> Analysis:
        if data is None or not data.endswith(SUFFIX):
            return Analysis(load_dataset(data if data or by_role else default, by_role, choices))
        if by_role:
            raise InputError(f"A saved analysis is complete, so {data} cannot be combined with other files.")
        return read_analysis(Path(data))

    return open_data


_declare(
    data_flags,
    [
        *list(inspect.signature(data_flags).parameters.values())[:-1],
        *(
            inspect.Parameter(
                role,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[str | None, _file_option(f"The file for {role}.", "FILE")],
            )
            for role in ALL_ROLES
            if role != schema.LAYOUT
        ),
    ],
)


def settings_flags(
    alpha: Annotated[float | None, typer.Option(help="α: how alike two items must be, as a cosine distance.")] = None,
    similar_share: Annotated[float | None, typer.Option(help="α as a share of all pairs. Default 0.005.")] = None,
    beta: Annotated[float | None, typer.Option(help="β: the coverage gap allowed. Default 0.1.")] = None,
    lipschitz: Annotated[float | None, typer.Option(help="Allow a gap of this times the distance, not β.")] = None,
    k: Annotated[int | None, typer.Option("--k", help="The length of a list. Default 10.")] = None,
    device: Device = "auto",
) -> Settings:
    return Settings(alpha=alpha, similar_share=similar_share, beta=beta, lipschitz=lipschitz, k=k, device=device)


def over_saved(settings: Settings, analysis: Analysis) -> Settings:
    """The flags that were given, over the settings of a saved analysis."""
    saved = analysis.settings
    if settings.alpha is None and settings.similar_share is None:
        settings = replace(settings, alpha=saved.alpha, similar_share=saved.similar_share)
    if settings.beta is None and settings.lipschitz is None:
        settings = replace(settings, beta=saved.beta, lipschitz=saved.lipschitz)
    return replace(settings, k=saved.k if settings.k is None else settings.k)


def method_flags(
    lam: Annotated[float | None, typer.Option("--lambda", help="λ: the weight on fairness. Default 1.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Flow: no violating pair, whatever it costs.")] = False,
    max_score_loss: Annotated[float | None, typer.Option(help="The fairest result within this score loss.")] = None,
    allow_hiding: AllowHiding = False,
    preset: Annotated[
        str, typer.Option(help="ER's settings: live, or the paper's network.", metavar="live|paper")
    ] = "live",
    seed: Seed = 0,
) -> Options:
    return Options(
        lam=lam, strict=strict, max_score_loss=max_score_loss, allow_hiding=allow_hiding, preset=preset, seed=seed
    )
