"""Groups, once one is chosen as the platform's own."""

from fairviz.fairness.favouring.own import Advantage
from fairviz.present.charts.favouring import among_groups
from fairviz.present.words import favouring as words
from fairviz.ui import blocks, pairs, pickers, tables
from fairviz.ui.components import plot
from fairviz.ui.internals import DeltaGenerator


def show(found: Advantage, headline: DeltaGenerator) -> None:
    with headline:
        blocks.finding(words.headline(found), words.verdict(found), words.ground(found), words.leading_pair(found))
    if found.ratio is not None:
        blocks.heading("Among the other groups.", words.place(found))
        plot(among_groups(found), "advantages", "Each group's reach over that of its look-alike rivals")
    blocks.heading("Where it comes from.")
    for witness in found.witnesses:
        blocks.text(words.testimony(witness), quiet=bool(witness.why_silent))
    more = pickers.folded("groups", "More: other α and merits, and the pairs that carry it")
    if more:
        with more:
            blocks.heading("Does it hold?", words.steadiness(found))
            blocks.text_table(words.variants_table(found))
            if len(found.pairs):
                blocks.heading("The pairs that carry it.")
                pairs.named(found.pairs, "own_pairs", total=len(found.pairs), height=300)
            tables.download("Download the other groups", lambda: found.others, "advantages")
    blocks.notice(words.LIMITS)
