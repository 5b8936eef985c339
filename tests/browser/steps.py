import re

from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect

from benchmarks.driving import painted


def says(page, text):
    expect(page.get_by_test_id("stMain")).to_contain_text(text)


def figure(page, label):
    return page.locator(".fv-figure", has_text=label).first.locator("b")


def click(page, name):
    word = re.compile(rf"\b{re.escape(name)}\b")
    page.get_by_role("button", name=word).or_(page.get_by_role("radio", name=word)).first.click()


def visit(page, title):
    page.get_by_role("link", name=title, exact=True).click()


def settled(page):
    page.wait_for_timeout(400)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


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


def add_files(page, *files):
    says(page, "Or open a sample")
    settled(page)
    page.locator("input[type=file]").set_input_files(files)


def file_row(page, name):
    return page.locator('[class*="st-key-file_"]').filter(has=page.locator("b").get_by_text(name, exact=True))


def set_cell(page, name, label, option):
    """In the table of uploaded files. The table is drawn anew once the files have been read again."""
    settled(page)
    box = file_row(page, name).get_by_role("combobox", name=label)
    old = box.element_handle()
    pick(page, box, option)
    page.wait_for_function("box => !box.isConnected", arg=old)


def grid(page):
    """The last table's cells, by row. Streamlit draws on a canvas, and repeats what is in sight for screen readers."""
    return page.get_by_test_id("stDataFrame").last.locator("tbody tr")


def click_grid(page, x, y):
    """A negative `x` counts from the right."""
    settled(page)
    table = page.get_by_test_id("stDataFrame").last.locator(".dvn-scroller")
    table.scroll_into_view_if_needed()
    table.click(position={"x": x % table.bounding_box()["width"], "y": y}, delay=100)


def series(page, key):
    """Each trace's name, and its number of points."""
    return painted(page, key).evaluate("plot => Object.fromEntries(plot.data.map(t => [t.name, t.x.length]))")


def plots(page, key, name, n_points):
    page.wait_for_function(
        """([key, name, n]) => document.querySelector(`.st-key-chart_${key} .fv-plot`)
            ?.data?.some(trace => trace.name == name && trace.x.length == n)""",
        arg=[key, name, n_points],
    )


def click_point(page, chart, trace, point):
    settled(page)
    chart.scroll_into_view_if_needed()
    x, y = chart.evaluate(
        """(plot, [trace, point]) => {
            const { xaxis, yaxis } = plot._fullLayout, { x, y } = plot._fullData[trace];
            const box = plot.getBoundingClientRect();
            return [box.x + xaxis._offset + xaxis.d2p(x[point]), box.y + yaxis._offset + yaxis.d2p(y[point])];
        }""",
        [trace, point],
    )
    page.mouse.move(x, y)
    page.wait_for_timeout(300)
    page.mouse.click(x, y)
