"""Deciding which file plays which role: by the user's word, then its name, then its columns."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from fairviz.core import schema
from fairviz.core.errors import InputError
from fairviz.core.table import Routine
from fairviz.core.text import examples
from fairviz.core.user_groups import USERS_LEFT_OUT
from fairviz.io.readers import names
from fairviz.io.readers.catalogue.items import read_users
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import SKIP, Ambiguous, Choices, flag_for
from fairviz.io.readers.files.formats import READABLE, read_source
from fairviz.io.readers.files.header import is_number
from fairviz.io.readers.files.json_text import is_keyed_by_words, maps_ids_to_lists
from fairviz.io.readers.files.shards import join_shards
from fairviz.io.readers.files.sources import Source
from fairviz.io.readers.logs.log_files import read_log_files
from fairviz.io.readers.part import NotATable, Part

_ONE_COLUMN_ROLES = (schema.ITEMS, *names.COMPANIONS)
_BUNDLES = (".npz", ".safetensors", ".xlsx")
# Lines of `user item item …` are how research code keeps its histories.
_SIGNS_OF_A_LOG = (schema.RATING, schema.TIMESTAMP, names.RELEVANCE, names.ITEM_LIST)
_CHOSEN, _NAMED, _HINTED, _GUESSED = range(4)


def read_for_role(sources: Sequence[Source], role: str, encoding: str) -> dict[str, Part]:
    """The part that a flag or an argument points at, with any list scores that lie beside it."""
    is_readable_log = role == schema.IMPRESSIONS and sources and all(source.read for source in sources)
    if is_readable_log:
        # Whatever a log's parts are called, they are all meant.
        whole = sources[0] if len(sources) == 1 else Source(f"{role}/", pieces=tuple(sources))
        parts = read_log_files(whole, encoding)
        if len(parts) == 1:
            return {role: parts[0]}
    one_column = role in _ONE_COLUMN_ROLES
    # A single file is meant as it is, even if its name says that it has siblings.
    tables = sources if len(sources) == 1 else join_shards(sources)
    parts = [part for source in tables for part in read_source(source, encoding, one_column=one_column)]
    fitting = parts if len(parts) == 1 else [part for part in parts if claimed_role(part, Choices()) == role]
    fitting = _without_side_sheets(fitting or [part for part in parts if not part.is_array], role)
    if len(fitting) != 1:
        raise InputError(
            f"{flag_for(role)} must point at one table, but there are {len(parts)}: "
            f"{examples(part.source for part in parts)}. Pick one as FILE#NAME."
        )
    scores = [
        part for part in parts if role in schema.LIST_ROLES and claimed_role(part, Choices()) == names.LIST_SCORES
    ]
    others = [part.source for part in parts if part is not fitting[0] and not any(part is s for s in scores)]
    if others:
        fitting[0].note(f"taken as {role}, and not {examples(others)}.")
    return {role: fitting[0]} | ({names.LIST_SCORES: scores[0]} if scores else {})


def assign_roles(
    sources: Sequence[Source], choices: Choices, taken: Collection[str], alone: str | None, flagged: Collection[str]
) -> tuple[dict[str, Part], list[str]]:
    """Parts by role, and a note for each file that plays none. Roles in `taken` were given apart.

    `alone` is the role of a table that comes by itself, if neither its name nor a rank says what it is. The tables in
    `flagged` are among those given apart, and play no second role unless they are named after it.
    """
    unused: list[str] = []
    spent = {name for name in flagged if names.exact_role(name) in (None, *taken)}
    files = join_shards([source for source in sources if not {source.name, source.name.split("/")[0] + "/"} & spent])
    parts = [part for file in files for part in read_parts(file, choices, taken, unused) if part.source not in spent]
    is_alone = len(parts) == 1 and set(taken) <= {schema.TEST}
    if is_alone and (role := _role_alone(parts[0], choices, alone)):
        parts[0].note(f"taken as {role}, as it comes alone. A flag such as --train FILE gives it another role.")
        return {role: parts[0]}, unused
    return choose_roles(parts, choices, taken, unused), unused


def _role_alone(part: Part, choices: Choices, wanted: str | None) -> str | None:
    sureness, role = _claim(part, choices)
    if role == schema.NEW_RECOMMENDATIONS:
        return schema.RECOMMENDATIONS
    if sureness != _GUESSED or role not in (None, schema.TRAIN):
        return None
    is_plain = role == schema.TRAIN and not _has(part, *_SIGNS_OF_A_LOG)
    return wanted or (schema.RECOMMENDATIONS if is_plain or maps_ids_to_lists(part) else None)


def choose_roles(parts: Iterable[Part], choices: Choices, taken: Collection[str], unused: list[str]) -> dict[str, Part]:
    claims: dict[str, list[tuple[int, Part]]] = defaultdict(list)
    unknown = []
    for part in parts:
        sureness, role = _claim(part, choices)
        if role is None or role == SKIP or role in taken:
            unused.append(f"{part.source} is not used" + (f": {_why_unknown(part)}" if role is None else "."))
            if role is None:
                unknown.append(part)
        else:
            claims[role].append((sureness, part))

    chosen = {}
    for role, rivals in claims.items():
        sureness = min(sureness for sureness, _ in rivals)
        part, *others = _without_side_sheets([part for each, part in rivals if each == sureness], role)
        # Users' details change no figure, so a file that only seems to hold them must not stop an audit.
        if role == schema.USERS and sureness != _CHOSEN and (fault := _why_not_users(part, others, choices)):
            unused.append(f"{USERS_LEFT_OUT} {fault}")
            continue
        if others:
            raise _ask_role(others[0], f"{part.source} and {others[0].source} could both be {role}.", role)
        unused += [
            f"{other.source} is not used: {part.source} is the {role}." for _, other in rivals if other is not part
        ]
        if _CHOSEN < sureness != _NAMED:
            part.mention(f"taken as {role}, going by its {'name' if sureness == _HINTED else 'columns'}.")
        chosen[role] = part
    has_only_unknown = unknown and not chosen and not taken
    if has_only_unknown:
        raise _ask_role(unknown[0], f"The role of {unknown[0].source} is not clear from its name or columns.", None)
    return chosen


def _why_unknown(part: Part) -> str:
    if _is_named(part, schema.RULES):
        return f"rules need an item id and one of {', '.join(schema.RULE_COLUMNS)}."
    if _has(part, *schema.RULE_COLUMNS):
        return f"its role is unknown. If it holds rules, name it rules or pass it with {flag_for(schema.RULES)}."
    return "its role is unknown."


def _why_not_users(part: Part, rivals: Sequence[Part], choices: Choices) -> str:
    if rivals:
        return f"{examples(each.source for each in (part, *rivals))}. Pick one with {flag_for(schema.USERS)}."
    try:
        read_users(Cells(replace(part, notes=[], taken={}), schema.USERS, choices))
    except InputError as error:
        return str(error)
    return ""


def _is_named(part: Part, role: str) -> bool:
    return names.plain(names.stem(part.source)) == role


def _has(part: Part, *meanings: str) -> bool:
    return any(names.matching(list(part.frame.columns), meaning) for meaning in meanings)


def read_parts(source: Source, choices: Choices, taken: Collection[str], unused: list[str]) -> list[Part]:
    """A file that cannot be read stops everything if it looks like data. Otherwise it is named in `unused`."""
    role = choices.roles.get(source.name) or names.exact_role(source.name) or names.likely_role(source.name)
    is_required = source.name in choices.roles or names.exact_role(source.name) is not None
    is_prose = names.is_prose(source.name) and not is_required
    is_plain_prose = is_prose and source.suffix in ("", ".txt", ".md", ".rst") and not source.name.endswith("/")
    if is_plain_prose:
        return []
    is_unwanted = is_prose or role == SKIP or (role in taken and source.suffix not in _BUNDLES)
    if is_unwanted:
        unused.append(Routine(f"{source.name} is not used."))
        return []
    try:
        if role == schema.IMPRESSIONS:
            return read_log_files(source, choices.encoding)
        return read_source(source, choices.encoding, one_column=role in _ONE_COLUMN_ROLES)
    except InputError as error:
        looks_like_data = source.suffix in READABLE and (role or source.suffix not in (".txt", ".json"))
        must_be_read = is_required or (looks_like_data and not isinstance(error, NotATable))
        if must_be_read:
            raise
        unused.append(f"Not used: {error}")
        return []


def _without_side_sheets(rivals: list[Part], role: str) -> list[Part]:
    """Every sheet shares its workbook's name. One with the role's id columns beats those of another shape."""

    def has_ids(part: Part) -> bool:
        headers = list(part.frame.columns)
        return any(names.matching(headers, name) for name in (*schema.ID_COLUMNS.get(role, ()), names.ANY_ID))

    if len(rivals) < 2 or not all(".xlsx#" in part.source.lower() for part in rivals):
        return rivals
    tables = [part for part in rivals if not names.is_prose(part.source)] or rivals
    # A sheet without a header that is as wide as the table may be its continuation.
    widths = {part.frame.shape[1] for part in tables if has_ids(part)}
    is_numeric = [not part.has_header and is_number(str(part.frame.iloc[-1, -1])) for part in tables]
    kept = [
        p
        for p, numeric in zip(tables, is_numeric, strict=True)
        if has_ids(p) or (numeric and p.frame.shape[1] in widths)
    ]
    return kept or tables


def _ask_role(part: Part, problem: str, role: str | None) -> Ambiguous:
    flag = f"{flag_for(role)} FILE" if role else "a flag such as --item-embeddings FILE or --train FILE"
    options = [SKIP, *(role for role in names.ALL_ROLES if role != schema.LAYOUT)]
    return Ambiguous(problem, flag=flag, field="roles", key=part.source, options=options)


def claimed_role(part: Part, choices: Choices) -> str | None:
    return _claim(part, choices)[1]


def _claim(part: Part, choices: Choices) -> tuple[int, str | None]:
    name = part.source
    headers = list(part.frame.columns)
    if name in choices.roles:
        return _CHOSEN, choices.roles[name]
    role = names.exact_role(name)
    if role:
        return _NAMED, role
    if "#" in name and names.is_prose(name):
        return _NAMED, SKIP
    is_from_bundle = part.is_array and names.stem(name) in ("ids", "scores") and part.frame.shape[1] > 1
    if is_from_bundle:
        return _HINTED, schema.RECOMMENDATIONS if names.stem(name) == "ids" else names.LIST_SCORES
    has = partial(_has, part)
    has_other_context = has(schema.SIMILAR_ITEM_ID, names.PAGE_ITEM) or (
        has(schema.QUERY) and has(schema.RANK, schema.SCORE)
    )
    is_interactions = (has(schema.USER_ID) or has_other_context) and has(schema.ITEM_ID, names.ITEM_LIST)
    # Rules change the lists, so they are never guessed.
    has_rules = has(*schema.RULE_COLUMNS) or any(key.startswith(f"{schema.RULES}.") for key in choices.columns)
    is_rules = _is_named(part, schema.RULES) and has_rules and has(schema.ITEM_ID, names.ANY_ID) and not is_interactions
    if is_rules:
        return _NAMED, schema.RULES
    role = names.likely_role(name)
    is_details = role is None and len(headers) > 1 and not has(schema.ITEM_ID, names.ITEM_LIST, names.VECTOR)
    describes_users = (
        is_details
        and names.is_about_users(name)
        and has(schema.USER_ID, schema.QUERY, names.ANY_ID)
        and "e1" not in headers
    )
    if describes_users:
        return _NAMED if _is_named(part, schema.USERS) else _HINTED, schema.USERS
    if role not in schema.LIST_ROLES and is_keyed_by_words(part):
        return _GUESSED, None
    is_of_users = role == schema.ITEM_EMBEDDINGS and has(schema.USER_ID) and not is_interactions
    if is_of_users:
        role = schema.USER_EMBEDDINGS
    name_fits = role and not (is_interactions and role in (schema.ITEMS, *schema.VECTOR_ROLES))
    if name_fits:
        return _HINTED, role
    is_placed = has(schema.POSITION, names.SLOT) and has(schema.CLICKED, schema.PROPENSITY)
    is_counted = has(names.IMPRESSION_CELL) and (has(schema.CLICKED) or not has(schema.TITLE))
    is_log = has(names.SHOWN_LIST) or (has(schema.ITEM_ID) and (is_placed or is_counted))
    if is_log:
        return _GUESSED, schema.IMPRESSIONS
    if is_interactions:
        is_ranked = has(schema.RANK, names.RECOMMENDED, schema.SIMILAR_ITEM_ID) or (
            has(schema.SCORE) and not has(schema.RATING)
        )
        is_held_out = "val" in names.stem(name).lower()
        return _GUESSED, schema.RECOMMENDATIONS if is_ranked else None if is_held_out else schema.TRAIN
    if has(schema.HEAD) and has(schema.TAIL):
        return _GUESSED, schema.KNOWLEDGE_GRAPH
    if has(schema.ITEM_ID, names.ANY_ID) and has(schema.TITLE):
        return _GUESSED, schema.ITEMS
    holds_vectors = has(schema.ITEM_ID, names.ANY_ID) and (has(names.VECTOR) or "e1" in headers)
    if holds_vectors:
        return _GUESSED, schema.ITEM_EMBEDDINGS
    return _GUESSED, None
