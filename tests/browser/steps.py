import re

from playwright.sync_api import expect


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


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    settled(page)


def download(page, name, path):
    with page.expect_download() as started:
        click(page, name)
    started.value.save_as(path)
    return path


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
