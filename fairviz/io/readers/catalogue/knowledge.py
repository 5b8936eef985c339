"""The knowledge graph, and RecBole's links from items to its entities."""

import pandas as pd

from fairviz.core import schema
from fairviz.core.schema import HEAD, ITEM_ID, TAIL
from fairviz.core.table import Table
from fairviz.core.text import examples
from fairviz.io.readers import names
from fairviz.io.readers.cells import Cells


def read_graph(cells: Cells, links: Cells | None = None) -> Table:
    part = cells.part
    columns = schema.ID_COLUMNS[schema.KNOWLEDGE_GRAPH]
    found = {
        name: cells.ids(part.frame[cells.require(name, position=place)], name) for place, name in enumerate(columns)
    }
    graph = Table(pd.DataFrame(found), part.source, part.notes)
    if links is not None:
        _name_entities_as_items(graph, links)
    return graph


def _name_entities_as_items(graph: Table, links: Cells) -> None:
    items, entities = (
        links.ids(links.part.frame[links.require(meaning, position=place)], meaning)
        for place, meaning in enumerate((ITEM_ID, names.ENTITY_ID))
    )
    if not entities.isin(pd.concat([graph.frame[HEAD], graph.frame[TAIL]])).any():
        raise links.part.error(
            f"none of its entities ({examples(entities, 3)}) is in {graph.source} "
            f"({examples(graph.frame[HEAD].unique(), 3)}). Export both with the same ids."
        )
    for end in (HEAD, TAIL):
        joined = graph.frame.merge(pd.DataFrame({end: entities, ITEM_ID: items}).drop_duplicates(), "left", on=end)
        # The two kinds of id are counted apart, so entity 5 need not be item 5.
        graph.frame = joined.assign(**{end: joined[ITEM_ID].fillna("entity:" + joined[end])}).drop(columns=ITEM_ID)
    graph.mention(f"{entities.nunique():,} entities are items, by {links.part.source}.")
