"""The Groups page, and items against users on Trade-offs."""

import re

import pandas as pd
from playwright.sync_api import expect

import fairviz
from benchmarks.driving import painted
from tests.browser.steps import choose, click, download, figure, says, visit


def headline(page, text):
    expect(page.locator(".fv-finding")).to_contain_text(text)


def test_it_opens_on_the_worst_off_and_follows_the_columns(page, url, tmp_path):
    page.goto(url + "/groups?data=shop")
    headline(page, "By seller, “Seller L” is worst off")
    says(page, "“new” users are served worst")
    expect(painted(page, "group_shortfall")).to_contain_text("Seller A")
    choose(page, "Group items by", "department")
    choose(page, "Group users by", "taste")
    expect(painted(page, "group_ndcg")).to_contain_text("mainstream")
    expect(page).to_have_url(re.compile("item_group_by=department&user_group_by=taste"))
    rows = pd.read_csv(download(page, "Download the item groups", tmp_path / "groups.csv"))
    expected = fairviz.groups("shop", group_by="department").item_groups
    assert rows[["group", "reach"]].to_numpy().tolist() == expected[["group", "reach"]].to_numpy().tolist()
    assert "Users by taste" in download_report(page, tmp_path)


def download_report(page, folder):
    visit(page, "Data")
    return download(page, "Download the report", folder / "report.html").read_text("utf-8")


def test_a_fix_shows_who_loses_and_what_users_pay(page, url):
    page.goto(url + "/groups?data=shop&method=fairrec")
    page.get_by_text("Compare with FairRec").click()
    headline(page, "“Seller A” loses most")
    for chart in ("group_ndcg_loss", "group_score_loss"):
        expect(painted(page, chart)).to_contain_text("occasional")


def test_across_holds_on_other_pages_until_it_is_cleared(page, url):
    page.goto(url + "/groups?data=shop")
    page.get_by_text("Only pairs across groups").click()
    expect(page).to_have_url(re.compile("across=seller"))
    visit(page, "Overview")
    across, whole = (fairviz.audit("shop", across=column).violating_pairs for column in ("seller", None))
    assert across < whole
    expect(figure(page, "Violating pairs")).to_have_text(f"{across:,}")
    click(page, "Count all pairs")
    expect(figure(page, "Violating pairs")).to_have_text(f"{whole:,}")


def test_small_groups_are_not_headlined(page, url):
    page.goto(url + "/groups?data=tiny&item_group_by=brand")
    headline(page, "No group is further behind than chance would explain.")
    says(page, "The link names the column 'brand', which this data lacks.")
    says(page, "no group of users is large enough to judge")


def test_trade_offs_sets_items_against_the_worst_off_users(page, url):
    page.goto(url + "/trade-offs?data=tiny")
    says(page, "Focus is how much more Boost weighs")
    page.get_by_role("tab", name="Items against users").click()
    for words in ("Pareto front", "worst-off tenth of users", "users' loss capped", "FairRec"):
        expect(painted(page, "two_sided")).to_contain_text(words)
    headline(page, "for the worst-off tenth of users")
