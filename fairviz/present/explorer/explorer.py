"""The file with sliders, put together. Its scripts and its style are copied in as they are."""

from importlib.metadata import version
from pathlib import Path

import jinja2

from fairviz.core.text import short
from fairviz.present.explorer.contents import contents
from fairviz.present.words import explorer as words
from fairviz.present.words.commands import explore_command, where_to_run
from fairviz.workspace.exploring import Exploration

ASSETS = Path(__file__).parent / "assets"
SCRIPTS = ("counting", "drawing", "screens", "controls")


def _asset(name: str) -> str:
    return (ASSETS / name).read_text("utf-8")


def render_explorer(found: Exploration, title: str = "", name: str = "") -> str:
    """`name` renames the data."""
    dataset = found.audit.dataset
    template = jinja2.Template(_asset("page.html"), autoescape=True, undefined=jinja2.StrictUndefined)
    return template.render(
        title=short(title.strip(), 120) or words.TITLE,
        name=name or dataset.name,
        description=dataset.description,
        screens=words.SCREENS,
        limits=words.limits(found),
        cut_short=words.cut_short(found),
        command=explore_command(found.audit),
        where_to_run=where_to_run(dataset),
        contents=contents(found),
        style=_asset("page.css"),
        script="\n".join(_asset(f"{script}.js") for script in SCRIPTS),
        version=version("fairviz"),
    )
