"""The dashboard without a browser, driven by what a visitor sees: links, labels and text.

All that the page tests know of Streamlit's and fairviz's insides is here. AppTest cannot open a deep link, hold a
cookie, or answer a tab or a component, so this sends each change as the browser would.
"""

import html
import json
import re
import sys
from io import BytesIO
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.proto.WidgetStates_pb2 import WidgetState, WidgetStates
from streamlit.runtime.scriptrunner import StopException
from streamlit.runtime.state import SessionState
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from fairviz.ui import downloads
from fairviz.ui.jobs import JOBS

# Only a hang takes this long. A first run may compile for minutes.
PATIENCE_SECONDS = 600
_CLOCK = count(1)
_WORDS = ("markdown", "caption", "code", "text", "title", "header", "subheader", "info", "warning", "error", "success")
_CHOICES = ("selectbox", "button_group", "radio", "multiselect")


def text_of(markup):
    """What a reader sees. A title that was not escaped loses its tags here, as it would on the page."""
    bare = re.sub(r"<(script|style)\b.*?</\1>|<[^>]*>", " ", markup, flags=re.S)
    return " ".join(html.unescape(bare).split())


def inside(markup, tag, marked=""):
    """The markup within each `tag` whose attributes hold `marked`."""
    return re.findall(rf"<{tag}\b(?=[^>]*{re.escape(marked)})[^>]*>(.*?)</{tag}>", markup, re.S)


def _words(node):
    if node.type == "html":
        return text_of(node.value)
    if node.type in _WORDS:
        return node.value
    if node.type == "table":
        return node.value.to_string()
    return getattr(node, "label", "")


def _text_table(markup):
    head, *rows = ([text_of(cell) for cell in inside(row, "th") + inside(row, "td")] for row in inside(markup, "tr"))
    return pd.DataFrame(rows, columns=head)


def _only(name, named):
    """Of (label, thing) pairs, the thing with this label, or else the one whose label holds it."""
    found = [thing for label, thing in named if label == name] or [thing for label, thing in named if name in label]
    assert len(found) == 1, f"{len(found)} matches for {name!r} among {[label for label, _ in named]}"
    return found[0]


class Part:
    """A part of the page as it was last drawn."""

    def __init__(self, page, block):
        self._page, self._block = page, block

    def _nodes(self, *types):
        return [node for node in self._block if not types or node.type in types]

    def _within(self, tag, marked):
        return [each for node in self._nodes("html") for each in inside(node.value, tag, marked)]

    def _components(self, name):
        found = [node for node in self._nodes("bidi_component") if node.proto.component_name == f"fairviz_{name}"]
        return [(node, json.loads(node.proto.json)) for node in found]

    def _widget(self, label, *types):
        return _only(label, [(node.label, node) for node in self._nodes(*types) if hasattr(node, "label")])

    def _slider(self, label):
        return _only(label, [(data["label"], (node, data)) for node, data in self._components("slider")])

    # What is shown

    @property
    def text(self):
        """With labels, and with whatever is folded away in an expander."""
        sliders = [f"{data['label']} {data['text']}" for _, data in self._components("slider")]
        return "\n".join(filter(None, [*map(_words, self._nodes()), *sliders]))

    @property
    def finding(self):
        """The headline, and the evidence beneath it."""
        return " ".join(map(text_of, [*self._within("h1", "fv-finding"), *self._within("p", "fv-evidence")]))

    @property
    def figures(self):
        """Each card's value by its label. Of two cards with one label, the first."""
        cards = [re.search("([^<>]*)<b>(.*?)</b>", card).groups() for card in self._within("div", 'fv-figure"')]
        return {text_of(label): text_of(value) for label, value in reversed(cards)}

    def notices(self, kind=""):
        """Line by line. `kind` is info, warning or error."""
        boxes = self._within("div", f"fv-notice {kind}")
        return [text_of(line) for box in boxes for line in inside(box, "li") or [box]]

    @property
    def tables(self):
        nodes = [
            node
            for node in self._nodes("dataframe", "table", "html")
            if node.type != "html" or "fv-table" in node.value
        ]
        return [
            _text_table(node.value) if node.type == "html" else node.value
            for node in nodes
            if "<style" not in str(node.value)
        ]

    @property
    def charts(self):
        """Plotly's `data` and `layout`, by the chart's key."""
        return {node.key.removeprefix("chart_"): json.loads(data["figure"]) for node, data in self._components("plot")}

    def series(self, chart):
        """Each trace's name, and its number of points."""
        return {trace.get("name"): len(trace["x"]) for trace in self.charts[chart]["data"]}

    def chart_text(self, chart):
        return json.dumps(self.charts[chart], ensure_ascii=False)

    def value(self, label):
        """As the widget shows it: an option's label, a list of them, a number, a text or a switch's state."""
        widget = self._widget(label, *_CHOICES, "number_input", "text_input", "toggle", "checkbox")
        if widget.type == "multiselect":
            return list(widget.values)
        if widget.type == "button_group":
            return next(iter(widget.formatted_values), None)
        if widget.type in _CHOICES:
            return None if widget.index is None else widget.options[widget.index]
        return widget.value

    def options(self, label):
        return self._widget(label, *_CHOICES).options

    def is_disabled(self, label):
        sliders = [(data["label"], data["disabled"]) for _, data in self._components("slider")]
        widgets = [(node.label, node.disabled) for node in self._nodes("button", "number_input", *_CHOICES)]
        return _only(label, sliders + widgets)

    # What a visitor does. Each returns once the page and the jobs that it began have ended.

    def click(self, name, **how):
        """A button, a switch, a tab, or one of a row of options."""
        targets = [(node.label, (node, {"trigger_value": True})) for node in self._nodes("button")]
        targets += [(node.label, (node, {"bool_value": not node.value})) for node in self._nodes("toggle", "checkbox")]
        for node in self._nodes("button_group", "radio"):
            targets += [(option, (node, _answer(node, [option]))) for option in node.options]
        for node in self._nodes("tab_container"):
            tabs = node.proto.tab_container
            targets += [(tab.label, (tabs, {"string_value": tab.label})) for tab in node.children.values()]
        self._send(*_only(name, targets), **how)

    def choose(self, label, *options, **how):
        """A box of several options ends up holding exactly these."""
        widget = self._widget(label, *_CHOICES)
        assert set(options) <= set(widget.options), widget.options
        self._send(widget, _answer(widget, options), **how)

    def type_in(self, label, value, **how):
        """None empties a box of numbers."""
        widget = self._widget(label, "number_input", "text_input")
        if widget.type == "number_input":
            return self._send(widget, {"double_value": value}, **how)
        self._send(widget, {"string_value": "" if value is None else str(value)}, **how)

    def slide(self, label, to=None, *, by=0, **how):
        """`to` is "first", "last" or a stop as the slider words it. `by` counts stops."""
        node, data = self._slider(label)
        assert not data["disabled"]
        places = {None: data["index"], "first": 0, "last": len(data["stops"]) - 1}
        index = (places[to] if to in places else data["stops"].index(to)) + by
        moved = {"index": index, "sent": next(_CLOCK), "held": False}
        self._send(node.proto, {"json_value": json.dumps({"event": moved})}, **how)

    def click_point(self, chart, trace, point=0):
        [node] = [node for node, data in self._components("plot") if node.key == f"chart_{chart}" and data["clickable"]]
        picked = _only(trace, [(each.get("name", ""), each) for each in self.charts[chart]["data"]])["customdata"]
        event = {"kind": "click", "picked": picked[point], "sent": next(_CLOCK)}
        self._send(node.proto, {"json_value": json.dumps({"event": event})})

    def add_model(self, *paths):
        self.add_files(*paths, label="its lists")

    def add_files(self, *paths, label="Files, a zip"):
        box = self._widget(label, "file_uploader")
        box.set_value([(path.name, path.read_bytes(), "application/octet-stream") for path in paths])
        self._page.run(box._widget_state)

    def download(self, label, path=None):
        """The bytes, or the `path` that they were saved to."""
        self.click(label)
        [(_, offer)] = self._page._everything._components("download")
        response = downloads.serve(SimpleNamespace(path_params={"token": offer["token"]}))
        assert response.status_code == 200
        if path is None:
            return response.body
        path.write_bytes(response.body)
        return path

    def download_table(self, label, **reading):
        return pd.read_csv(BytesIO(self.download(label)), **reading)

    def _send(self, widget, answer, **how):
        assert not getattr(widget, "disabled", False)
        self._page.run(WidgetState(id=widget.id, **answer), **how)


def _answer(widget, options):
    if widget.type in ("selectbox", "radio"):
        return {"string_value": options[0]}
    return {"string_array_value": {"data": options}}


class Page(Part):
    """One tab of a new visitor. It reads the main area and the sidebar together; `main` and `sidebar` read one.

    The visitor opens each page's "More", unless it is to stay `folded`.
    """

    def __init__(self, link="/", *, folded=False):
        self._page, self._cookies, self._stays_folded = self, {}, folded
        self.goto(link)

    @property
    def _block(self):
        return [*self._app.main, *self._app.sidebar]

    @property
    def _everything(self):
        return Part(self, self._app._tree)

    @property
    def main(self):
        return Part(self, self._app.main)

    @property
    def sidebar(self):
        return Part(self, self._app.sidebar)

    def file_row(self, name):
        """In the table of uploaded files."""
        rows = [Part(self, node) for node in self._block if re.fullmatch(r"(file|model)_\d+", node.key or "")]
        return _only(name, [(text_of(inside(row._nodes("html")[0].value, "b")[0]), row) for row in rows])

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.link).query, keep_blank_values=True))

    @property
    def path(self):
        return urlsplit(self.link).path

    @property
    def link(self):
        """What the page has written in the address bar."""
        [(_, address)] = self._components("address")
        path = self._app._registered_pages[self._app._finished_page_script_hash]["url_pathname"]
        query = address["query"] if self._stays_folded else re.sub(r"more=\w+&?", "", address["query"])
        return f"/{path}?{query}".rstrip("?&")

    def goto(self, link):
        """A new session of the same visitor."""
        self._app = AppTest.from_file(Path(__file__).with_name("entry.py"), default_timeout=PATIENCE_SECONDS)
        # AppTest's own would first search every installed package for components.
        self._app._bidi_component_manager = BidiComponentManager()
        parts = urlsplit(link)
        self._app.query_params = dict(parse_qsl(parts.query, keep_blank_values=True))
        self._app._page_hash = calc_hash(parts.path.strip("/")) if parts.path.strip("/") else ""
        self.run()

    def reload(self):
        self.goto(self.link)

    def visit(self, title):
        pages = self._app._registered_pages
        self._app._page_hash = _only(title, [(page["page_name"], key) for key, page in pages.items()])
        self._app.query_params = {}
        self.run()

    def run(self, *changes, wait=True, interrupted=False):
        """Without `wait`, jobs are left running. If `interrupted`, a second request cuts the first one's run short."""
        if interrupted:
            self._cut_short(changes)
        self._request(changes)
        for _ in range(20):
            if closed := [] if self._stays_folded else self._closed_folds():
                self._request([WidgetState(id=closed[0].proto.id, bool_value=True)])
            elif wait and self._nodes("progress"):
                wait_for_jobs()
                self._request(())
            else:
                return
        raise AssertionError("The page starts one job after another.")

    def _closed_folds(self):
        return [node for node in self._nodes("expander") if node.label.startswith("More:") and not node.proto.expanded]

    def _cut_short(self, changes):
        take, page = SessionState.set_widgets_from_proto, self._app._finished_page_script_hash

        def take_and_stop(*arguments):
            take(*arguments)
            raise StopException

        with patch.object(SessionState, "set_widgets_from_proto", take_and_stop):
            self._request(changes)
        assert not self.text
        self._app._page_hash = page

    def _request(self, changes):
        client, main = SimpleNamespace(cookies=self._cookies), sys.modules["__main__"]
        try:
            with patch("streamlit.runtime.context._get_client_context", lambda: client):
                self._app._run(WidgetStates(widgets=changes))
        finally:
            # Streamlit leaves its script there, and a process that a later test spawns would import it.
            sys.modules["__main__"] = main
        assert not self._app.exception, "The page crashed. The captured log has the traceback."
        for _, address in self._everything._components("address"):
            self._cookies.update([address["cookie"].split("=")])


def upload(*paths):
    """The Data page of a new visitor who has dropped these files on it."""
    page = Page("/data")
    page.add_files(*paths)
    return page


def wait_for_jobs():
    for job in list(JOBS._jobs.values()):
        assert job.finished.wait(PATIENCE_SECONDS)
