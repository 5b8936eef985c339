import fairviz
from tests.pages.dashboard import Page


def test_it_opens_on_the_worst_off_and_follows_the_columns():
    page = Page("/groups?data=shop")
    assert "By seller, “Seller L” is worst off" in page.finding
    assert "“new” users are served worst" in page.text
    assert "Seller A" in page.chart_text("group_shortfall")
    page.choose("Group items by", "department")
    page.choose("Group users by", "taste")
    assert "mainstream" in page.chart_text("group_ndcg")
    assert "item_group_by=department&user_group_by=taste" in page.link
    rows = page.download_table("Download the item groups")
    expected = fairviz.groups("shop", group_by="department").item_groups
    assert rows[["group", "reach"]].to_numpy().tolist() == expected[["group", "reach"]].to_numpy().tolist()
    page.visit("Data")
    assert "Users by taste" in page.download("Download the report").decode()


def test_a_fix_shows_who_loses_and_what_users_pay():
    page = Page("/groups?data=shop&method=fairrec")
    page.click("Compare with FairRec")
    assert "“Seller A” loses most" in page.finding
    for chart in ("group_ndcg_loss", "group_score_loss"):
        assert "occasional" in page.chart_text(chart)


def test_across_holds_on_other_pages_until_it_is_cleared():
    page = Page("/groups?data=shop")
    page.click("Only pairs across groups")
    assert page.query["across"] == "seller"
    page.visit("Overview")
    across, whole = (fairviz.audit("shop", across=column).violating_pairs for column in ("seller", None))
    assert across < whole
    assert page.figures["Violating pairs"] == f"{across:,}"
    page.click("Count all pairs")
    assert page.figures["Violating pairs"] == f"{whole:,}"


def test_small_groups_are_not_headlined():
    page = Page("/groups?data=tiny&item_group_by=brand")
    assert page.finding.startswith("There are no two groups to compare.")
    assert "The link names the column 'brand', which this data lacks." in page.notices("warning")
    assert "no group of users is large enough to judge" in page.text
