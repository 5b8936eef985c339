"""Deciding which file plays which role: by the user's word, then its name, then its columns."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from fairviz.base.errors import InputError
from fairviz.data import schema
from fairviz.data.intake import names
from fairviz.data.intake.choices import SKIP, Ambiguous, Choices, flag_for
from fairviz.data.intake.formats import READABLE, read_source
from fairviz.data.intake.part import Part
from fairviz.data.intake.sources import Source
from fairviz.data.table import examples

_ONE_COLUMN_ROLES = (schema.ITEMS, *names.COMPANIONS)
_BUNDLES = (".npz", ".safetensors", ".xlsx")
_CHOSEN, _NAMED, _HINTED, _GUESSED = range(4)


def read_for_role(sources: Sequence[Source], role: str, encoding: str) -> dict[str, Part]:
    """The part that a flag or an argument points at, with any list scores that lie beside it."""
    parts = [part for source in sources for part in read_source(source, encoding, one_column=role in _ONE_COLUMN_ROLES)]
    fitting = parts if len(parts) == 1 else [part for part in parts if _claim(part, Choices())[1] == role]
    if len(fitting) != 1:
        raise InputError(
            f"{flag_for(role)} must point at one table, but there are {len(parts)}: "
            f"{examples(part.source for part in parts)}. Pick one as FILE#NAME."
        )
    scores = [part for part in parts if role in schema.LIST_ROLES and _claim(part, Choices())[1] == names.LIST_SCORES]
    return {role: fitting[0]} | ({names.LIST_SCORES: scores[0]} if scores else {})


def assign_roles(
    sources: Sequence[Source], choices: Choices, taken: Collection[str]
) -> tuple[dict[str, Part], list[str]]:
    """Parts by role, and a note for each file that plays none. Roles in `taken` were given apart."""
    claims: dict[str, list[tuple[int, Part]]] = defaultdict(list)
    unused, unknown = [], []
    for source in sources:
        role = choices.roles.get(source.name) or names.exact_role(source.name) or names.likely_role(source.name)
        is_required = source.name in choices.roles or names.exact_role(source.name) is not None
        if names.is_prose(source.name) and not is_required:
            continue
        if role == SKIP or (role in taken and source.suffix not in _BUNDLES):
            unused.append(f"{source.name} is not used.")
            continue
        try:
            parts = read_source(source, choices.encoding, one_column=role in _ONE_COLUMN_ROLES)
        except InputError as error:
            if (
                is_required
                or source.suffix in _BUNDLES
                or (source.suffix in READABLE and (role or source.suffix != ".txt"))
            ):
                raise
            unused.append(f"Not used: {error}")
            continue
        for part in parts:
            sureness, role = _claim(part, choices)
            if role is None or role == SKIP or role in taken:
                unused.append(f"{part.source} is not used" + (": its role is unknown." if role is None else "."))
                unknown += [part] if role is None else []
            else:
                claims[role].append((sureness, part))

    chosen = {}
    for role, rivals in claims.items():
        (sureness, part), *others = sorted(rivals, key=lambda claim: claim[0])
        if others and others[0][0] == sureness:
            raise _ask_role(others[0][1], f"{part.source} and {others[0][1].source} could both be {role}.", role)
        unused += [f"{other.source} is not used: {part.source} is the {role}." for _, other in others]
        if _CHOSEN < sureness != _NAMED:
            part.note(f"taken as {role}, going by its {'name' if sureness == _HINTED else 'columns'}.")
        chosen[role] = part
    if unknown and not chosen and not taken:
        raise _ask_role(unknown[0], f"The role of {unknown[0].source} is not clear from its name or columns.", None)
    return chosen, unused


def _ask_role(part: Part, problem: str, role: str | None) -> Ambiguous:
    flag = f"{flag_for(role)} FILE" if role else "a flag such as --item-embeddings FILE or --train FILE"
    options = [SKIP, *(role for role in names.ALL_ROLES if role != schema.LAYOUT)]
    return Ambiguous(problem, flag=flag, field="roles", key=part.source, options=options, preview=part.frame)


def _claim(part: Part, choices: Choices) -> tuple[int, str | None]:
    name, headers = part.source, list(part.frame.columns)
    if name in choices.roles:
        return _CHOSEN, choices.roles[name]
    if role := names.exact_role(name):
        return _NAMED, role
    if part.is_array and names.stem(name) in ("ids", "scores") and part.frame.shape[1] > 1:
        return _HINTED, schema.RECOMMENDATIONS if names.stem(name) == "ids" else names.LIST_SCORES

    def has(*meanings: str) -> bool:
        return any(names.matching(headers, meaning) for meaning in meanings)

    is_interactions = has(schema.USER_ID) and has(schema.ITEM_ID, names.ITEM_LIST)
    role = names.likely_role(name)
    if role == schema.ITEM_EMBEDDINGS and has(schema.USER_ID) and not is_interactions:
        role = schema.USER_EMBEDDINGS
    if role and not (is_interactions and role in (schema.ITEMS, *schema.VECTOR_ROLES)):
        return _HINTED, role
    if is_interactions:
        is_ranked = has(schema.RANK) or (has(schema.SCORE) and not has(schema.RATING))
        is_held_out = "val" in names.stem(name).lower()
        return _GUESSED, schema.RECOMMENDATIONS if is_ranked else None if is_held_out else schema.TRAIN
    if has(schema.HEAD) and has(schema.TAIL):
        return _GUESSED, schema.KNOWLEDGE_GRAPH
    if has(schema.ITEM_ID, names.ANY_ID) and has(schema.TITLE):
        return _GUESSED, schema.ITEMS
    if has(schema.ITEM_ID, names.ANY_ID) and (has(names.VECTOR) or "e1" in headers):
        return _GUESSED, schema.ITEM_EMBEDDINGS
    return _GUESSED, None
