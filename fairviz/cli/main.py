"""The `fairviz` command."""

import gc
import io
import signal
import sys
import traceback
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from fairviz.cli import output
from fairviz.cli.audit_commands import alike, audit, compare, explain, groups, intake, measures
from fairviz.cli.data_commands import embed, experiment, sample, train
from fairviz.cli.flags import READING, Flags, flags_of, gate_flags, option_flags, setting_flags, with_flags
from fairviz.cli.mitigation_commands import apply, mitigate, plan, report, simulate, sweep
from fairviz.core.compiling import COMPILER, NOTICE
from fairviz.core.errors import InputError
from fairviz.core.options import GOALS
from fairviz.simulation.scenario import SCENARIO
from fairviz.training.training import RECIPE


def serve(
    flags: Flags,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")] = None,
    host: Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 lets other machines in.")] = "localhost",
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")] = False,
    no_uploads: Annotated[bool, typer.Option("--no-uploads", help="Let visitors neither upload nor train.")] = False,
) -> None:
    """Open the dashboard. This is what `fairviz` alone does."""
    workspace = (flags if flags.roles else Flags({"data": "movies", **flags.values})).open()
    from fairviz.ui.server import launch

    launch(workspace, host=host, port=port, browser=not no_browser, uploads=not no_uploads)


def build_app(asked: str = "") -> typer.Typer:
    """Built for each call, since the flags follow the methods that are registered. Only what is `asked` is built."""
    summary = "See whether a recommender treats look-alike items alike, and what it costs to fix."
    app = typer.Typer(help=summary, add_completion=False, pretty_exceptions_enable=False)
    auditing = setting_flags("recommended_only") | READING
    fixing = option_flags() | auditing
    commands: dict[str, dict[Any, Mapping[str, Any]]] = {
        "See what is unequal": {
            serve: READING,
            audit: gate_flags("fail_above", "fail_above_shortfall") | setting_flags() | READING,
            alike: auditing,
            groups: gate_flags("fail_if_favoured") | fixing,
            measures: auditing,
            compare: gate_flags("tolerance", "allow_missing_users") | auditing,
            report: fixing,
        },
        "Ask why": {explain: auditing},
        "Mend it": {mitigate: fixing, apply: READING, sweep: option_flags(*GOALS) | auditing},
        "See what happens next": {
            plan: fixing,
            simulate: flags_of(SCENARIO, "The simulation") | option_flags("seed", "pairs", "holdout") | auditing,
        },
        "Data": {
            intake: READING,
            embed: READING,
            train: flags_of(RECIPE, "More about the training") | READING,
            sample: {},
            experiment: {},
        },
    }
    every = [(panel, *member) for panel, members in commands.items() for member in members.items()]
    for panel, command, shared in [each for each in every if each[1].__name__ == asked] or every:
        app.command(rich_help_panel=panel)(with_flags(command, shared) if shared else command)
    # Without a callback, Typer would take a lone command for the whole program.
    app.callback()(lambda: None)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Exits with 1 if the lists are unfair, with 2 on bad input, and with 3 on any other failure."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if arguments is None:
        COMPILER.on_first = lambda: output.say(NOTICE, stderr=True)
        # The libraries' objects last to the end, so no collection need walk them.
        gc.freeze()
        # So that temporary folders are removed. DuckDB may have spilled rows of a log into one.
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    words = (sys.argv[1:] if arguments is None else arguments) or ["serve"]
    try:
        build_app(words[0])(words, prog_name="fairviz")
    except output.Unfair as verdict:
        output.say(str(verdict), stderr=True)
        sys.exit(1)
    except InputError as error:
        output.say(f"Error: {error}", stderr=True)
        sys.exit(2)
    except SystemExit as ending:
        # Libraries exit with 1 too, as on a closed pipe or a port in use.
        sys.exit(3 if ending.code == 1 else ending.code)
    except Exception:
        traceback.print_exc()
        sys.exit(3)
