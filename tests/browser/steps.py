import os
import re
import time
from weakref import WeakKeyDictionary

from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from benchmarks.driving import painted
from fairviz.ui.shell import MENU

# Only a fault takes this long, even on a busy machine.
PATIENCE_MS = 1000 * int(os.environ.get("FAIRVIZ_TEST_PATIENCE", "120"))
_last_request = WeakKeyDictionary()


def says(page, text):
    expect(page.get_by_test_id("stMain")).to_contain_text(text)


def figure(page, label):
    return page.locator(".fv-figure", has_text=label).first.locator("b")


def click(page, name):
    word = re.compile(rf"\b{re.escape(name)}\b")
    page.get_by_role("button", name=word).or_(page.get_by_role("radio", name=word)).first.click()


def visit(page, title):
    """Most pages lie under a question."""
    question = next(question for question, pages in MENU.items() if any(title == each for _, each, _ in pages))
    if question:
        page.get_by_test_id("stTopNavSection").filter(has_text=question).locator("visible=true").click()
    page.get_by_role("menuitem" if question else "link", name=title, exact=True).locator("visible=true").click()


def unfold(page):
    settled(page)
    page.locator('[class*="st-key-more_"] summary').first.click()
    expect(page).to_have_url(re.compile("more="))
    settled(page)


def other_method(page, name):
    page.get_by_test_id("stMain").get_by_role("button", name="More", exact=True).click()
    page.get_by_test_id("stPopoverBody").get_by_role("radio", name=name, exact=True).click()
    page.keyboard.press("Escape")
    settled(page)


def follow_requests(page):
    """The page calls itself idle until the server begins a run, so only their messages show a request under way."""

    def sent(frame):
        message = BackMsg.FromString(frame)
        # The server may drop a poll of a job's progress unanswered.
        if message.HasField("rerun_script") and not message.rerun_script.fragment_id:
            _last_request[page] = "sent"

    def received(frame):
        message = ForwardMsg.FromString(frame)
        if message.HasField("new_session"):
            _last_request[page] = "begun"
        elif message.HasField("script_finished") and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
            _last_request[page] = "sent" if _last_request[page] == "sent" else "answered"

    def opened(socket):
        _last_request[page] = "sent"
        socket.on("framesent", sent)
        socket.on("framereceived", received)

    page.on("websocket", opened)


def _after_a_paint(page):
    """By then a widget has sent its change, and what has arrived is drawn."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))))")


def reported(page):
    """No slider holds back a move."""
    for slider in page.locator("input[type=range]").element_handles():
        page.wait_for_function("slider => !slider.timer", arg=slider)


def settled(page):
    """Whatever was done has been sent, answered and drawn."""
    reported(page)
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while True:
        expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
        was_answered = _last_request.get(page) == "answered"
        _after_a_paint(page)
        if was_answered and _last_request[page] == "answered":
            return
        assert time.monotonic() < deadline, "The server does not answer."


def type_in(page, label, text):
    page.get_by_label(label, exact=True).fill(str(text))
    page.keyboard.press("Enter")
    settled(page)


def pick(page, box, option):
    """By typing, which also finds an option that is far down.

    Any scroll closes the list, and one can arrive late: Playwright's own, or that of an expander as it opens.
    """
    for patience_ms in (3000, 3000, None):
        box.click()
        box.clear()
        box.fill(option)
        try:
            return page.get_by_role("option", name=option, exact=True).click(timeout=patience_ms)
        except BrowserTimeout:
            if patience_ms is None:
                raise


def choose(page, label, option):
    pick(page, page.get_by_role("combobox", name=label), option)
    settled(page)


def download(page, name, path):
    with page.expect_download() as started:
        click(page, name)
    started.value.save_as(path)
    return path


def upload(page, url, *files):
    page.goto(url + "/data")
    add_files(page, *files)


def add_files(page, *files, box="files"):
    says(page, "Or open a sample")
    settled(page)
    page.locator(f".st-key-box_{box} input[type=file]").set_input_files(files)


def file_row(page, name):
    return page.locator('[class*="st-key-file_"]').filter(has=page.locator("b").get_by_text(name, exact=True))


def set_cell(page, name, label, option):
    """In the table of uploaded files."""
    settled(page)
    pick(page, file_row(page, name).get_by_role("combobox", name=label), option)
    settled(page)


def grid(page):
    """The last table's cells, by row. Streamlit draws on a canvas, and repeats what is in sight for screen readers."""
    return page.get_by_test_id("stDataFrame").last.locator("tbody tr")


def click_grid(page, x, y):
    settled(page)
    table = page.get_by_test_id("stDataFrame").last.locator(".dvn-scroller")
    table.scroll_into_view_if_needed()
    table.click(position={"x": x, "y": y}, delay=100)


def series(page, key):
    """Each trace's name, and its number of points."""
    return painted(page, key).evaluate("plot => Object.fromEntries(plot.data.map(t => [t.name, t.x.length]))")


def plots(page, key, name, n_points):
    page.wait_for_function(
        """([key, name, n]) => document.querySelector(`.st-key-chart_${key} .fv-plot`)
            ?.data?.some(trace => trace.name == name && trace.x.length == n)""",
        arg=[key, name, n_points],
    )


def click_point(page, chart, trace, point, *, wait=True):
    if wait:
        settled(page)
    # A growing chart holds still only for a pointer that has just moved.
    chart.hover()
    x, y = chart.evaluate(
        """(plot, [trace, point]) => {
            const { xaxis, yaxis } = plot._fullLayout, { x, y } = plot._fullData[trace];
            const box = plot.getBoundingClientRect();
            return [box.x + xaxis._offset + xaxis.d2p(x[point]), box.y + yaxis._offset + yaxis.d2p(y[point])];
        }""",
        [trace, point],
    )
    chart.evaluate("plot => { plot._hoverdata = undefined; }")
    # Plotly reports a click on the point that it has under the pointer, and looks for one only now and then.
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not chart.evaluate("plot => plot._hoverdata?.length"):
        assert time.monotonic() < deadline, "No point is under the pointer."
        page.mouse.move(x + 1, y)
        page.mouse.move(x, y)
        page.wait_for_timeout(100)
    under = chart.evaluate(
        "({ _hoverdata: [point] }) => ({ picked: point.customdata, words: point.hovertext ?? point.text })"
    )
    page.mouse.click(x, y)
    return under
