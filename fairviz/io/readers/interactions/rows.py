"""Tables of users and items: histories, lists and candidates."""

import shlex

import pandas as pd

from fairviz.core import schema
from fairviz.core.arrays import Array
from fairviz.core.schema import ITEM_ID, RATING, TIMESTAMP, USER_ID
from fairviz.core.table import Table
from fairviz.core.text import count, examples
from fairviz.io.readers import names
from fairviz.io.readers.cells import Cells, no_item_markers
from fairviz.io.readers.choices import NONE, Ambiguous, Settleable, Unmatched
from fairviz.io.readers.files.header import is_number
from fairviz.io.readers.interactions.contexts import ends_of, kind_of_context, weights_of
from fairviz.io.readers.interactions.ranking import ranked, repeated_slots
from fairviz.io.readers.interactions.reshaping import make_long
from fairviz.io.readers.joins import require_unrounded_users

_YES_NO = {"true": "1", "false": "0", "yes": "1", "no": "0", "1.0": "1", "0.0": "0"}


def read_interactions(cells: Cells, catalogue: pd.Index) -> Table:
    """`catalogue` holds the item ids that the other tables give, if they give any. The ids come back categorical."""
    part = cells.part
    _keep_one_system(cells)
    were_lists = make_long(cells, catalogue)
    # Reshaping has used up the columns that the user named.
    if were_lists:
        user = USER_ID
        item = ITEM_ID if ITEM_ID in cells.headers else cells.require(ITEM_ID, position=1)
    else:
        user, item = ends_of(cells)
    if not part.has_header:
        part.note("it has no header, so its first two columns are taken as user and item.")
    _drop_rows_without_item(cells, user, item, catalogue)
    spare = cells.others(user, item)
    judged = None if cells.role in schema.LIST_ROLES else cells.take(names.RELEVANCE, _drop_irrelevant(cells, spare))
    ids = {USER_ID: cells.coded_ids(part.frame[user], USER_ID), ITEM_ID: cells.coded_ids(part.frame[item], ITEM_ID)}
    frame = pd.DataFrame(ids, part.frame.index)
    require_unrounded_users(part, frame[USER_ID])
    if frame.empty:
        raise part.error("it has no rows that name a wanted item. Export it again, or remove it.")
    if cells.role in schema.LIST_ROLES:
        paths = list(schema.PATH_COLUMNS) if cells.role == schema.CANDIDATES else []
        paths = paths if set(paths) <= set(spare) else []
        frame = frame.assign(**{column: part.frame[column].astype("str").array for column in paths})
        weights = weights_of(cells, ids[USER_ID].codes, spare)
        if weights:
            spare.remove(weights[0])
            frame[schema.WEIGHT] = weights[1]
        frame = ranked(cells, frame, [column for column in spare if column not in paths], were_lists=were_lists)
    else:
        used = []
        for place, meaning in enumerate((RATING, TIMESTAMP)):
            # Only training reads these, so they are kept as they are and checked there.
            by_position = [] if part.has_header or cells.answer(meaning) else spare[place : place + 1]
            columns = [*filter(None, [cells.find(meaning, ask=False)]), *by_position]
            if columns:
                frame[meaning] = part.frame[columns[0]].to_numpy()
                used.append(cells.take(meaning, columns[0]))
        cells.note_unused([column for column in spare if column not in (*used, judged)])
    repeats = repeated_slots(frame)
    if repeats.any():
        part.note(
            f"a user and item are repeated in {count(int(repeats.sum()), 'row')}, first in "
            f"{part.row_name(frame.index[repeats].min())}; each counts once."
        )
        frame = frame[~repeats]
    if frame.empty:
        raise part.error("it has no rows. Export it again, or remove it.")
    context = kind_of_context(part.taken.get(USER_ID) or user, ids[USER_ID].categories, catalogue)
    if cells.role in schema.LIST_ROLES and context != schema.USER:
        part.mention(f"each list is that of a {context}.")
        frame.attrs[schema.CONTEXT_KEY] = context
    return Table(frame, part.source, part.notes)


def _keep_one_system(cells: Cells) -> None:
    part = cells.part
    for header, value in cells.choices.where.items():
        for column in (column for column in cells.headers if names.plain(column) == names.plain(header)):
            given = part.frame[column].astype("str").str.strip()
            if not (given == value).any():
                problem = part.error(f"no row has {column} = '{value}'. It holds {examples(given.unique())}.")
                raise Unmatched(problem, key=header) if given.nunique() == 1 else problem
            part.note(f"{(given == value).sum():,} of {len(given):,} rows have {column} = '{value}' and are used.")
            part.frame = part.frame[given == value]
    for column in names.matching(cells.headers, names.SYSTEM) if cells.role in schema.LIST_ROLES else []:
        systems = part.frame[column].astype("str").str.strip()
        user = cells.find(USER_ID)
        if user and systems.groupby(part.frame[user]).nunique().max() > 1:
            raise Ambiguous(
                f"{part.source} holds several lists for each user, by {column}: {examples(systems.unique())}.",
                flag=f"--where {shlex.quote(f'{column}={systems.iloc[0]}')}",
                field="where",
                key=column,
                options=sorted(systems.unique())[:200],
            )


def _drop_rows_without_item(cells: Cells, user: str, item: str, catalogue: pd.Index) -> None:
    part = cells.part
    if len(part.frame) > 1 and names.is_total(part.frame[user].iloc[-1]):
        last_user, last_item = part.frame[[user, item]].iloc[-1]
        if str(last_item) not in catalogue and (part.frame[user] == last_user).sum() == 1:
            part.note(f"its last row, '{last_user}', sums up the others and is left out.")
            part.frame = part.frame.iloc[:-1]
    markers = no_item_markers(catalogue, is_padded=cells.role in schema.LIST_ROLES)
    given = part.frame[item].astype("str").str.strip()
    marked = given.isin(markers)
    if marked.any():
        part.note(f"{count(int(marked.sum()), 'slot')} marked as empty by {examples(given[marked].unique())}.")
        part.frame = part.frame[~marked.to_numpy()]


def _drop_irrelevant(cells: Cells, spare: list[str]) -> str | None:
    """A row that is judged 0 says that the user did not want the item. Returns the column that judges."""
    part = cells.part
    column = cells.find(names.RELEVANCE)
    if column is not None and cells.answer(names.RELEVANCE) is None:
        # A `label` may be a record label, and a `target` the item.
        column = (
            column
            if column in spare and _as_digits(part.frame[column].dropna().head(100)).map(is_number).any()
            else None
        )
    may_be_unnamed = column is None and cells.role == schema.TEST and cells.answer(names.RELEVANCE) != NONE
    if may_be_unnamed:
        column = _unnamed_relevance(cells, spare)
    if column is not None and not (wanted := _is_above_zero(cells, column)).all():
        part.note(f"'{column}' is 0 or less in {count(int((~wanted).sum()), 'row')}, which are left out.")
        part.frame = part.frame[wanted]
    return column


def _as_digits(column: pd.Series) -> pd.Series:
    return column.astype("str").str.strip().str.lower().replace(_YES_NO)


def _is_above_zero(cells: Cells, column: str) -> Array:
    values = cells.numbers(_as_digits(cells.part.frame[column]), f"'{column}'")
    blank = pd.isna(values)
    if blank.any():
        problem = f"'{column}' is blank. Fill it in, or say that no column gives the relevance."
        raise Settleable(
            cells.part.error(problem, cells.part.frame.index[blank.argmax()]),
            flag=f"--column {cells.role}.{names.RELEVANCE}={NONE}",
        )
    return values > 0


def _unnamed_relevance(cells: Cells, spare: list[str]) -> str | None:
    """A rating of only 0 and 1 is a judgement. Any other 0 could as well mean "seen, but not rated"."""
    part = cells.part
    ratings = [*names.matching(spare, RATING), *names.matching(spare, schema.SCORE)] if part.has_header else spare[:1]
    for column in (*ratings, *spare):
        values = set(_as_digits(part.frame[column]).unique())
        if column in ratings and values == {"0", "1"}:
            return column
        may_be_judgement = values in ({"0", "1"}, {"-1", "1"}) or (column in ratings and "0" in values)
        if may_be_judgement:
            raise cells.ask(
                names.RELEVANCE,
                f"column '{column}' is 0 or less in some rows. Are those items relevant all the same?",
                {column: f"No: only rows where '{column}' is above 0", NONE: "Yes: every row is relevant"},
            )
    return None
