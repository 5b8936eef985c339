"""The lesson on a platform that favours its own."""

from fairviz.io.synthetic.examples import shop_with_own_label
from fairviz.io.synthetic.own_label import OWN_LABEL
from fairviz.present.charts.favouring import among_groups
from fairviz.present.words import favouring
from fairviz.present.words.numbers import percent
from fairviz.ui import blocks
from fairviz.ui.components import plot
from fairviz.ui.views.lessons.controls import slider
from fairviz.workspace.request import NO_FIX
from fairviz.workspace.workspace import Workspace

BOOSTS = (0.0, 0.05, 0.1, 0.15, 0.25, 0.5, 1.0)


def hidden_boost() -> None:
    help_text = "In standard deviations of a customer's scores. It is added after the model."
    boost = slider("The hidden boost for the own label", BOOSTS, 0.0, "lesson_boost", help_text)
    shop = Workspace(shop_with_own_label(boost))
    groups = shop.groups(shop.request(method=NO_FIX, own=f"seller={OWN_LABEL}", alpha=0.12, device="cpu"))
    found = groups.advantage
    assert found is not None
    blocks.heading(favouring.headline(found), favouring.verdict(found))
    blocks.text(f"{favouring.place(found)} The whole audit's bias is {percent(groups.before.bias, 0)}.")
    plot(among_groups(found), "lesson_advantages", "Each seller's reach over that of its look-alike rivals")
