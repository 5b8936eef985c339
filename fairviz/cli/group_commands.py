"""The command that says who is hurt."""

from typing import Annotated, Any

import typer

from fairviz import api
from fairviz.cli import output
from fairviz.cli.options import Json, OpenData
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress
from fairviz.fairness.audit import Audit
from fairviz.methods.options import Option
from fairviz.methods.result import Mitigation
from fairviz.present.words import findings
from fairviz.present.words import groups as words
from fairviz.workspace.saved import Analysis

ROWS_SHOWN = 15
GroupBy = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="A column of items, such as brand. --min-group-share uses it too.")
]
UserGroupBy = Annotated[str | None, typer.Option(metavar="COLUMN", help="A column of users, or activity or taste.")]
Fix = Annotated[str, typer.Option(help="The fix to show: a method, compare or none.")]


def with_floors(options: dict[str, Any], group_by: str | None) -> dict[str, Any]:
    """The method is told of the groups only if it is to act on them."""
    return options | ({"group_by": group_by} if "min_group_share" in options else {})


def audit_or_fix(
    analysis: Analysis, method: str, settings: dict[str, Any], options: dict[str, Any], progress: Progress
) -> Audit | Mitigation:
    if method == "none":
        return api.audit(analysis, progress=progress, **settings)
    if method == "compare":
        return api.compare(analysis, progress=progress, **settings).change
    return api.mitigate(analysis, method, progress=progress, **settings, **options)


def groups(
    open_data: OpenData,
    settings: dict[str, Any],
    options: dict[str, Any],
    group_by: GroupBy = None,
    user_group_by: UserGroupBy = None,
    method: Fix = "none",
    as_json: Json = False,
) -> None:
    """Show which groups of items and of users are worst off, as things are or after a fix."""
    if options and method in ("none", "compare"):
        raise InputError(f"{Option(name=next(iter(options))).flag} is for a fix. Name one, as with --method boost.")
    with output.progress_bar() as progress:
        subject = audit_or_fix(open_data(), method, settings, with_floors(options, group_by), progress)
    found = api.groups(subject, group_by=group_by, user_group_by=user_group_by)
    if as_json:
        return output.show_json(found.to_dict())
    output.say(f"{found.before.dataset.name}: {findings.rule(found.before)}")
    output.say(words.headline(found), style="bold")
    output.say(*words.details(found))
    for title, table in words.tables(found, ROWS_SHOWN).items():
        output.say("", title)
        output.show_table(table)
    output.show_notes([*found.before.notes, *found.notes])
