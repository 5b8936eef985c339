"""An upload as one table: a row for each file or sheet, with what was understood of it, even if it cannot be opened."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from fairviz.core import schema
from fairviz.core.dataset import UNKNOWN_FOLDER, Dataset
from fairviz.core.errors import InputError
from fairviz.core.group_cells import SPLIT, WHOLE, separator_of
from fairviz.core.schema import ITEM_ID, USER_ID
from fairviz.io.loading import command_words, open_parts
from fairviz.io.readers import names
from fairviz.io.readers.choices import ENCODINGS, NONE, SKIP, Ambiguous, Choices, Settleable
from fairviz.io.readers.files.formats import JSON, TEXT
from fairviz.io.readers.files.shards import join_shards
from fairviz.io.readers.files.sources import Source
from fairviz.io.readers.interactions.reshaping import REST
from fairviz.io.readers.part import Part
from fairviz.io.readers.roles import choose_roles, claimed_role, read_parts
from fairviz.io.upload import COLUMN, DECIMAL, ENCODING, ROLE, WHERE, Topic, Upload

OPTIONS_OFFERED = 200
_GROUPINGS = {SPLIT: "several groups a cell", WHOLE: "one group a cell"}
_MEANINGS = {
    **schema.ID_COLUMNS,
    **dict.fromkeys(schema.LIST_ROLES, (USER_ID, ITEM_ID, schema.RANK, schema.SCORE)),
    schema.TRAIN: (USER_ID, ITEM_ID, schema.RATING, schema.TIMESTAMP, names.RELEVANCE),
    schema.TEST: (USER_ID, ITEM_ID, names.RELEVANCE),
    schema.IMPRESSIONS: schema.LOG_COLUMNS,
    schema.ITEMS: (ITEM_ID, schema.TITLE),
    schema.RULES: (ITEM_ID, *schema.RULE_COLUMNS),
    names.ITEM_LINKS: (ITEM_ID, names.ENTITY_ID),
}


@dataclass(frozen=True)
class Cell:
    """`options` map each answer to its label. `value` is None while the answer is not known."""

    topic: Topic
    options: Mapping[str, str]
    value: str | None


@dataclass(frozen=True, eq=False)
class Row:
    name: str
    file: Source
    n_rows: int | None
    preview: pd.DataFrame | None
    cells: tuple[Cell, ...] = ()
    problem: str = ""


@dataclass(frozen=True, eq=False)
class Inventory:
    """`problem` says why the files cannot be opened. It is repeated in the row that can settle it, if one can."""

    upload: Upload
    rows: tuple[Row, ...]
    problem: str
    edition: str = field(default_factory=lambda: secrets.token_hex(4))


@dataclass
class _Found:
    """A table as it was read, since the readers reshape its part."""

    name: str
    file: Source
    part: Part | None = None
    frame: pd.DataFrame | None = None
    role: str | None = None
    error: InputError | None = None


def inventory_of(upload: Upload) -> tuple[Inventory, Dataset | None]:
    found = list[_Found]()
    unused = list[str]()
    dataset = None
    try:
        dataset = _open(upload, found, unused)
    except InputError as error:
        problem = _in_words(error)
        culprit = _culprit(error, found)
        if culprit:
            culprit.error = error
    else:
        problem = ""
    # Shards that cannot be joined are listed one by one, so that each can be removed.
    found = found or [_Found(file.name, file) for file in upload.files]
    return Inventory(upload, tuple(_row(each, upload, dataset) for each in found), problem), dataset


def _in_words(error: InputError) -> str:
    return error.problem if isinstance(error, Settleable) else str(error)


def _open(upload: Upload, found: list[_Found], unused: list[str]) -> Dataset:
    choices = upload.choices({})
    for file in join_shards(list(upload.files)):
        try:
            parts = read_parts(file, choices, (), unused)
        except InputError as error:
            found.append(_Found(file.name, file, role=choices.roles.get(file.name), error=error))
        else:
            tables = [_Found(part.source, file, part, part.frame, claimed_role(part, choices)) for part in parts]
            found += tables or [_Found(file.name, file, role=SKIP)]
    errors = [each.error for each in found if each.error]
    if errors:
        raise errors[0]
    chosen = choose_roles([each.part for each in found if each.part], choices, (), unused)
    roles = {part.source: role for role, part in chosen.items()}
    for each in found:
        each.role = roles.get(each.name, SKIP)
    choices = upload.choices(roles)
    dataset = open_parts(upload.name, chosen, unused, choices)
    named = {role: f"{UNKNOWN_FOLDER}/{name}" for name, role in choices.roles.items() if roles.get(name) == role}
    return replace(dataset, arguments=command_words(UNKNOWN_FOLDER, named, choices))


def _culprit(error: InputError, found: list[_Found]) -> _Found | None:
    """The table that a message begins with, unless a question names another."""
    asked = error.key if isinstance(error, Ambiguous) and error.field in (ROLE, ENCODING) else None
    for each in sorted(found, key=lambda each: -len(each.name)):
        own_names = (each.name, *(piece.name for piece in each.file.pieces))
        if each.name == asked if asked else str(error).startswith(own_names):
            return each
    return None


def _unclear_columns(dataset: Dataset | None, role: str | None) -> list[str]:
    """Those that could not be grouped by without an answer."""
    if dataset is None or role not in (schema.ITEMS, schema.USERS):
        return []
    details = dataset.items.drop(columns=schema.TITLE) if role == schema.ITEMS else dataset.users
    return [header for header, cells in details.items() if separator_of(cells).doubt]


def _row(found: _Found, upload: Upload, dataset: Dataset | None) -> Row:
    cells = {cell.topic: cell for cell in _cells(found, upload, _unclear_columns(dataset, found.role))}
    question = found.error
    if isinstance(question, Ambiguous):
        topic = {
            COLUMN: Topic(found.name, COLUMN, question.key.partition(".")[2]),
            WHERE: Topic(found.name, WHERE, question.key),
            ENCODING: Topic(found.file.name, ENCODING),
            DECIMAL: Topic("", DECIMAL),
        }.get(question.field, Topic(found.name, ROLE))
        others = cells[topic].options if topic in cells else {}
        labels = {option: question.meanings.get(option, others.get(option, option)) for option in question.options}
        cells[topic] = Cell(topic, labels if question.meanings else labels | dict(others), None)
    frame = found.frame if found.frame is not None and len(found.frame) else None
    return Row(
        found.name,
        found.file,
        None if frame is None else len(frame),
        None if frame is None else frame.iloc[:5, :12].astype(str),
        tuple(cells.values()),
        "" if found.error is None else _in_words(found.error),
    )


def _cells(found: _Found, upload: Upload, unclear: list[str]) -> list[Cell]:
    def cell(topic: Topic, options: Mapping[str, str], understood: str | None) -> Cell:
        value = upload.answers.get(topic, understood)
        return Cell(topic, options if value is None or value in options else {**options, value: value}, value)

    name = found.name
    part = found.part
    frame = found.frame
    role = found.role or ""
    cells = [cell(Topic(name, ROLE), {SKIP: "not used"} | {each: each for each in names.ALL_ROLES}, found.role)]
    if found.file.suffix in (*TEXT, *JSON):
        encodings = {each: each for each in (Choices().encoding, *ENCODINGS)}
        cells.append(cell(Topic(found.file.name, ENCODING), encodings, Choices().encoding))
    if part is None or frame is None or part.is_array:
        return cells
    headers = list(frame.columns)
    said = {topic.detail: answer for topic, answer in upload.answers.items() if topic[:2] == (name, COLUMN)}
    answered = [meaning for meaning, answer in said.items() if answer not in _GROUPINGS]
    for meaning in dict.fromkeys([*_MEANINGS.get(role, ()), *answered]):
        header = part.taken.get(meaning, next(iter(names.matching(headers, meaning)), None))
        cells.append(cell(Topic(name, COLUMN, meaning), _column_options(headers, role, meaning), header or NONE))
    for column in headers if role in (schema.ITEMS, schema.USERS) else []:
        if said.get(column) in _GROUPINGS or column in unclear:
            cells.append(cell(Topic(name, COLUMN, column), _GROUPINGS, None))
    for column in names.matching(headers, names.SYSTEM) if role in schema.LIST_ROLES else []:
        systems = sorted(frame[column].dropna().astype("str").str.strip().unique())
        if len(systems) > 1:
            cells.append(cell(Topic(name, WHERE, column), {each: each for each in systems[:OPTIONS_OFFERED]}, None))
    if Topic("", DECIMAL) in upload.answers and role != SKIP:
        cells.append(cell(Topic("", DECIMAL), {",": ",", ".": "."}, None))
    return cells


def _column_options(headers: list[str], role: str, meaning: str) -> dict[str, str]:
    options = {header: header for header in headers[:OPTIONS_OFFERED]}
    if meaning == schema.SCORE:
        options |= {f"-{header}": f"'{header}', lowest first" for header in options}
    may_be_in_rest = meaning == ITEM_ID and USER_ID in _MEANINGS.get(role, ()) and role != schema.IMPRESSIONS
    if may_be_in_rest:
        options[REST] = "(all after the user)"
    return options | {NONE: "(none)"}
