import fairviz
from tests.pages.dashboard import Page


def test_it_leads_with_what_to_trust(movies):
    page = Page("/measures?frontier=map_Jain_our")
    assert "On this data, trust corrected Gini, QF and DPFR." in page.finding
    assert f"DPFR is {fairviz.measures(movies).to_dict()['DPFR_map_Jain_our']:.3f}" in page.text
    assert "frontier" in page.charts
    assert "The relevance-aware measures, and their limits" in page.text
    assert "accuracy in disguise" in page.text


def test_before_and_after():
    page = Page("/measures?method=flow&after=1&vocd=1")
    for words in ("(α, β)-bias", "log 0 is undefined", "That does not contradict their gain"):
        assert words in page.main.text
    assert len(page.charts["lorenz"]["data"]) == 3
    page.choose("Data set", "tiny")
    assert "of 6 items are never shown" in page.text


def test_the_table_and_the_charts_agree():
    page = Page("/measures?data=tiny&vocd=1")
    at_k = {trace["name"][:-2]: trace["y"][-1] for trace in page.charts["by_k_False"]["data"]}
    table = page.download_table("Download the measures", index_col="measure")["original"]
    assert table["Ent"] == "undefined"
    assert {name: f"{value:.4g}" for name, value in at_k.items()} == table[:10].drop("Ent").to_dict()
