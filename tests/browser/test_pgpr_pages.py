import pandas as pd

from benchmarks.driving import painted
from tests.browser.steps import choose, click, says, upload, visit
from tests.builders import random_tables, write_folder


def test_pgpr_is_trained_on_the_data_page_and_a_list_shows_its_paths(page, url, tmp_path):
    train = random_tables(0)["train"]
    ids = sorted(set(train["item_id"]))
    items = pd.DataFrame({"item_id": ids, "title": [f"<b>Soap</b> {n}" for n in range(len(ids))]})
    brands = [f"brand:Maker {n % 3}" for n in range(len(ids))]
    graph = pd.DataFrame({"head": ids, "relation": "produced_by", "tail": brands})
    folder = write_folder(tmp_path / "in", {"train": train, "items": items, "knowledge_graph": graph})
    upload(page, url, *folder.iterdir())
    choose(page, "Model", "PGPR")
    page.get_by_role("button", name="Train", exact=True).click()
    says(page, "of the list slots have no path")
    painted(page, "training_curve")
    click(page, "Audit this model")
    says(page, "Violating pairs")
    visit(page, "Mitigate")
    page.get_by_role("tab", name="Users").click()
    says(page, "You bought “<b>Soap</b>")
