"""A user who does things at random, and after each looks whether the screen still shows what they chose."""

import html
import random
import re
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

import fairviz
from fairviz.io.writing import to_zip
from fairviz.methods.registry import methods
from fairviz.present.words.numbers import percent
from fairviz.ui.shell import PAGES
from fairviz.ui.stops import share_stops
from tests.browser import steps
from tests.browser.walk.model import OF_THE_AUDIT, OF_THE_FIX, Chosen, read_link
from tests.builders import random_tables

TITLES = {path.replace("overview", ""): title for _, title, path in PAGES}
# Those with most to do are visited most.
VISITS = [*TITLES.values(), *["Overview", "Mitigate", "Mitigate", "Mitigate", "Trade-offs"] * 2]
N_ITEMS = 30
EMPTY_PLACE = 1100, 20
POPOVER = "Choose α, or type α or β"


def walk(page, url, folder, seed, n_steps):
    walker = Walker(page, folder, seed)
    walker.begin(url)
    try:
        for _ in range(n_steps):
            walker.step()
    except Exception as error:
        error.add_note(f"Walk {seed}, at {page.url}, after: {' | '.join(walker.trail[-12:])}")
        raise


class Walker:
    def __init__(self, page, folder, seed):
        self.page = page
        self.folder = folder
        self.random = random.Random(seed)
        self.trail = []
        self.history = ["Data"]

    def begin(self, url):
        numbers = range(N_ITEMS)
        items = pd.DataFrame({"item_id": [f"i{n:03d}" for n in numbers], "title": [f"Ware {n:03d}" for n in numbers]})
        path = self.folder / "wares.zip"
        path.write_bytes(to_zip(random_tables(0, 80, N_ITEMS) | {"items": items}))
        self.chosen = Chosen(fairviz.load(path))
        audit = self.chosen.audit()
        self.shares = share_stops(audit.settings.finder(audit.dataset))
        steps.upload(self.page, url, path)
        steps.says(self.page, "wares has 80 users")
        self.go("Overview")
        self.check()

    @property
    def title(self):
        return self.history[-1]

    def step(self):
        anywhere = [self.drag_alpha, self.drag_beta, self.papers_beta, self.open_and_close, self.type_alpha]
        anywhere += [self.type_k, self.rank_weight, self.fold, self.back, self.reload, *[self.visit] * 4]
        on_mitigate = [self.drag_goal, self.drag_goal, self.method, self.goal, self.limit, self.mend, self.mend_all]
        on_mitigate += [self.click_run, self.download_lists, self.download_lists, self.download_report, self.save]
        here = {
            "Overview": [self.fix_it, self.click_pair] * 3,
            "Mitigate": on_mitigate * 2,
            "Trade-offs": [self.click_sweep] * 10,
            "Merit": [self.mend] * 4,
            "Item": [self.search, self.mend] * 3,
            "Item map": [self.search] * 4,
        }
        actions = [self.visit, self.back, self.reload] if self.title == "Learn" else anywhere + here.get(self.title, [])
        # Or the last button's tooltip would cover its neighbours.
        self.page.mouse.move(*EMPTY_PLACE)
        while True:
            action = self.random.choice(actions)
            self.trail.append(action.__name__)
            # An action answers False where the page does not offer it.
            if action() is not False:
                break
            self.trail.pop()
        self.check()

    def note(self, detail):
        self.trail[-1] += f" {detail}"

    def in_haste(self):
        """Sometimes the user moves a slider, and does the next thing before the page has answered."""
        if self.title != "Learn" and self.random.random() < 0.3:
            self.random.choice([self.drag_beta, self.papers_beta])()
            self.note("(in haste)")

    # What the user does

    def button(self, name):
        return self.page.get_by_test_id("stMain").get_by_role("button", name=re.compile(rf"(^|\s){name}$")).first

    def slider(self, label):
        return self.page.locator(f'input[type=range][aria-label^="{label}"]')

    def drag(self, label):
        """Returns the place of the stop at which the handle is left, and its words."""
        slider = self.slider(label)
        slider.scroll_into_view_if_needed()
        before = slider.input_value()
        box = slider.bounding_box()
        start, end = (box["x"] + box["width"] * self.random.uniform(0.05, 0.75) for _ in range(2))
        self.page.mouse.move(start, box["y"] + box["height"] / 2)
        self.page.mouse.down()
        self.page.mouse.move(end, box["y"] + box["height"] / 2, steps=self.random.choice([1, 6]))
        self.page.mouse.up()
        if slider.input_value() == before:
            slider.press("ArrowRight")
        place, words = slider.evaluate("slider => [Number(slider.value), slider.ariaValueText]")
        self.note(words)
        return place, words

    def drag_alpha(self):
        self.chosen.set(share=self.shares[self.drag("α")[0]], alpha=None)

    def drag_beta(self):
        self.chosen.set(beta=float(self.drag("β")[1]))

    def drag_goal(self):
        if self.chosen["goal"] == "budget":
            return self.chosen.set(budget=round(float(self.drag("Most score")[1].strip("%")) / 100, 6))
        if not self.slider("λ").count() or self.slider("λ").is_disabled():
            return False
        self.chosen.set(**{"lambda": float(self.drag("λ")[1])})

    def papers_beta(self):
        beta = self.random.choice([each for each in (0.01, 0.05, 0.1) if each != self.chosen["beta"]])
        self.note(beta)
        self.page.get_by_test_id("stSidebar").get_by_role("radio", name=str(beta), exact=True).click()
        self.chosen.set(beta=beta)

    def open_popover(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        body = self.page.get_by_test_id("stPopoverBody")
        expect(body).to_be_visible()
        return body

    def close_popover(self):
        # It begins to listen for a click outside only a moment after it opens.
        for _ in range(20):
            self.page.mouse.click(*EMPTY_PLACE)
            steps.settled(self.page)
            if not self.page.get_by_test_id("stPopoverBody").count():
                return
        raise AssertionError("The popover does not close.")

    def open_and_close(self):
        body = self.open_popover(POPOVER)
        assert float(body.get_by_label("β", exact=True).input_value()) == self.chosen["beta"]
        alpha = float(body.get_by_label("α as a cosine distance").input_value())
        assert alpha == pytest.approx(self.chosen.audit().alpha, abs=1e-4)
        self.close_popover()

    def type_alpha(self):
        self.open_popover(POPOVER)
        value = self.random.randrange(101, 600, 2) / 1000
        name, label = self.random.choice([("alpha", "α as a cosine distance"), ("beta", "β")])
        self.note(f"{name} {value}")
        steps.type_in(self.page, label, value)
        self.chosen.set(**{name: value}, **({"share": None} if name == "alpha" else {}))
        self.close_popover()

    def type_k(self, *, enter=True):
        k = self.random.choice([each for each in (3, 4, 5, 6) if each != self.chosen["k"]])
        self.note(f"k {k}")
        self.page.get_by_role("spinbutton", name="k: items in each list").fill(str(k))
        if enter:
            self.page.keyboard.press("Enter")
        self.chosen.set(k=k)

    def rank_weight(self):
        weight = "log" if self.chosen["rank_weight"] == "flat" else "flat"
        option = self.page.get_by_role("radio", name=weight.capitalize(), exact=True)
        if not option.is_visible():
            self.page.get_by_text("What counts", exact=True).click()
        option.click()
        self.chosen.set(rank_weight=weight)

    def fold(self):
        summary = self.page.locator('[class*="st-key-more_"] summary')
        if not summary.count():
            return False
        summary.first.click()

    def go(self, title):
        steps.visit(self.page, title)
        self.history.append(title)

    def visit(self):
        title = self.random.choice([each for each in VISITS if each != self.title])
        self.note(title)
        self.in_haste()
        self.go(title)

    def back(self):
        if len(self.history) < 3:
            return False
        self.page.go_back()
        self.history.pop()

    def reload(self):
        self.page.reload()
        self.chosen.lent = {}

    def arrive(self, title):
        if self.title != title:
            self.history.append(title)
        self.wait()

    def fix_it(self):
        if not self.button("Fix it").count():
            return False
        self.button("Fix it").click()
        self.chosen.take_back()
        self.chosen.set(method=None, pair=None, item=None)
        if self.chosen["goal"] == "strict":
            self.chosen.set(goal=None)
        self.arrive("Mitigate")

    def ids_in_headline(self):
        return {f"i{number}" for number in re.findall(r"Ware (\d+)", self.page.locator(".fv-finding").inner_text())}

    def mend(self):
        if not self.button("Mend this pair").count():
            return False
        named = self.ids_in_headline()
        self.button("Mend this pair").click()
        self.arrive("Mitigate")
        pair = self.link()["pair"]
        assert set(pair.split(",")) == named or not named
        self.chosen.take_back()
        self.chosen.follow(pair)
        self.chosen.lend(method=None, goal="pair")

    def mend_all(self):
        if self.chosen["goal"] != "pair":
            return False
        self.button("Mend all pairs again").click()
        self.chosen.take_back()

    def click_any_point(self, key):
        """Returns what the point under the pointer stood for, and its label. None if there is no point."""
        chart = self.page.locator(f".st-key-chart_{key} .fv-plot[data-paints]")
        if not chart.count():
            return None
        chart.scroll_into_view_if_needed()
        chart.hover()
        points = chart.evaluate(
            """plot => plot._fullData.flatMap((trace, t) => Array.from(trace.customdata ?? [], (_, p) => [t, p])
                .filter(([_, p]) => trace.x[p] !== null && trace.y[p] !== null && trace.hoverinfo !== "skip"))"""
        )
        return steps.click_point(self.page, chart, *self.random.choice(points), wait=False) if points else None

    def click_pair(self):
        point = self.click_any_point("widest")
        if not point:
            return False
        more, less = self.chosen.dataset.item_ids[point["picked"]]
        self.chosen.follow(f"{more},{less}", less)
        self.arrive("Item")

    def click_run(self):
        return self.open_run("runs")

    def click_sweep(self):
        return self.open_run("sweep")

    def open_run(self, key):
        point = self.click_any_point(key)
        # The point for the lists as they are may cover a run, and opens nothing.
        if not point or point["picked"] is None:
            return False
        title = html.unescape(re.sub("<.*?>", "", point["words"].split("<br>")[0]))
        self.note(title)
        self.arrive("Mitigate")
        # The link says how the run is made, and the library must make the run that was clicked from it.
        link = self.link()
        self.chosen.take_back()
        if key == "runs":
            self.chosen.set(**{name: link.get(name) for name in OF_THE_AUDIT})
        method = methods()[link["method"]]
        own = [name for name in OF_THE_FIX if name in ("method", "goal") or name in method.options()]
        aim = link.get("goal", "lambda")
        if aim in ("lambda", "budget", "pair") and (aim != "lambda" or "lam" in method.options()):
            own.append(aim)
        self.chosen.lend(**{name: link.get(name) for name in own})
        assert title.startswith(self.chosen.fix().title)

    def method(self):
        name = self.random.choice([each for each in ("boost-flow", "gs", "flow", "boost") if each != self.method_shown])
        self.note(name)
        label = methods()[name].label
        if name in ("flow", "boost"):
            self.open_popover("More").get_by_role("radio", name=label, exact=True).click()
            self.close_popover()
        else:
            self.page.get_by_test_id("stMain").get_by_role("radio", name=label, exact=True).click()
        if self.chosen["goal"] == "pair":
            self.chosen.take_back()
        self.chosen.set(method=name)
        if self.chosen["goal"] == "strict" and name != "flow":
            self.chosen.set(goal=None)

    @property
    def method_shown(self):
        label = self.page.get_by_role("radiogroup", name="Method", exact=True).get_by_role("radio", checked=True)
        return next(name for name, method in methods().items() if method.label == label.inner_text())

    def goal(self):
        labels = {"lambda": re.compile("Set λ|No limit"), "budget": "Budget"}
        goal = self.random.choice([each for each in labels if each != self.chosen["goal"]])
        self.note(goal)
        self.open_popover("More").get_by_role("radio", name=labels[goal]).click()
        self.close_popover()
        if self.chosen["goal"] == "pair":
            self.chosen.take_back()
        self.chosen.set(goal=goal)

    def limit(self):
        if self.method_shown not in ("boost", "boost-flow"):
            return False
        loss = self.random.choice([each for each in (None, 0.2, 0.4) if each != self.chosen["max_user_loss"]])
        self.note(loss)
        self.open_popover("More")
        steps.type_in(self.page, "Max user loss", loss or "")
        self.close_popover()
        self.chosen.set(max_user_loss=loss)

    def search(self):
        number = self.random.choice([n for n in range(N_ITEMS) if f"i{n:03d}" != self.chosen["item"]])
        self.note(number)
        steps.type_in(self.page, "Find an item by title", f"Ware {number:03d}")
        self.chosen.set(item=f"i{number:03d}")

    def download(self, label, name):
        """Sometimes with a k that is typed and not yet entered."""
        if not self.button(label).count():
            return None
        if self.random.random() < 0.4 and self.chosen["goal"] != "pair":
            self.type_k(enter=False)
        with self.page.expect_download() as started:
            self.button(label).click()
        started.value.save_as(self.folder / name)
        return self.folder / name

    def download_lists(self):
        path = self.download("Download the new lists", "lists.csv")
        if not path:
            return False
        lists = pd.read_csv(path, dtype=str)
        assert lists["item_id"].tolist() == self.chosen.fix().recommendations()["item_id"].tolist()

    def download_report(self):
        path = self.download("Download the report", "report.html")
        if not path:
            return False
        report = html.unescape(path.read_text())
        fix = self.chosen.fix()
        assert f"The fix in figures: {fix.title}<" in report
        assert f"Shortfall reduction<b>{percent(fix.shortfall_reduction)}</b>" in report
        finding = re.search('<p class="finding">(.*?)</p>', report)[1]
        for item in [self.chosen["item"]] if self.chosen["item"] else (self.chosen["pair"] or "").split(","):
            assert item[1:] in finding

    def save(self):
        path = self.download("Save the analysis", "walk.fairviz")
        if not path:
            return False
        run = fairviz.open_analysis(path).runs[0]
        assert run.before.violating_pairs == self.chosen.audit().violating_pairs
        assert run.after.lists.tolist() == self.chosen.fix().after.lists.tolist()

    # What the user then sees

    def link(self):
        return read_link(dict(parse_qsl(urlsplit(self.page.url).query)))

    def wait(self):
        self.page.wait_for_url(lambda url: TITLES[urlsplit(url).path.strip("/")] == self.title)
        steps.settled(self.page)
        if self.title == "Mitigate":
            expect(self.page.get_by_test_id("stProgress")).to_have_count(0)
            steps.settled(self.page)

    def check(self):
        self.wait()
        assert not self.page.get_by_test_id("stException").count()
        assert "failed unexpectedly" not in self.page.locator("body").inner_text()
        assert self.link() == self.chosen.values
        if self.title != "Learn":
            self.check_widgets()
        if self.title == "Overview":
            assert steps.figure(self.page, "Bias").inner_text() == percent(self.chosen.audit().bias)
        if self.title == "Mitigate":
            self.check_fix()

    def check_widgets(self):
        audit = self.chosen.audit()
        assert self.slider("α").get_attribute("aria-valuetext").startswith(f"{audit.alpha:.3g} ·")
        assert float(self.slider("β").get_attribute("aria-valuetext")) == audit.beta
        assert int(self.page.get_by_role("spinbutton", name="k: items in each list").input_value()) == audit.k
        ticked = self.page.get_by_role("radiogroup", name="The paper's values").get_by_role("radio", checked=True)
        assert ticked.all_inner_texts() == [str(beta) for beta in (0.01, 0.05, 0.1) if beta == audit.beta]

    def check_fix(self):
        fix = self.chosen.fix()
        if fix is None:
            return expect(self.page.locator(".fv-notice.error")).to_be_visible()
        assert self.method_shown == fix.method
        assert steps.figure(self.page, "Shortfall reduction").inner_text() == percent(fix.shortfall_reduction)
        assert steps.figure(self.page, "Bias reduction").inner_text() == percent(fix.bias_reduction)
        if self.slider("λ").count() and self.slider("λ").is_enabled():
            assert float(self.slider("λ").get_attribute("aria-valuetext")) == self.chosen["lambda"]
