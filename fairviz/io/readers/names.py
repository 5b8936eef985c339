"""The names that other tools give to columns and files."""

import re
from pathlib import PurePosixPath

from fairviz.core import schema
from fairviz.core.text import plain

ITEM_IDS, USER_IDS, ITEM_BIAS, USER_BIAS = "item_ids", "user_ids", "item_bias", "user_bias"
LIST_SCORES, VECTOR, ITEM_LIST, SYSTEM, ANY_ID = "list_scores", "vector", "item_list", "system", "id"
ITEM_LINKS, ENTITY_ID, RELEVANCE, RECOMMENDED = "item_links", "entity_id", "relevance", "recommended"
SHOWN_LIST, SLOT, LOG_TIME, EVENT = "shown_list", "slot", "log_time", "event"
IMPRESSION_CELL, PAGE_ITEM = "impression_cell", "page_item"
# Roles that go with an array that has no ids of its own.
COMPANIONS = (ITEM_IDS, USER_IDS, ITEM_BIAS, USER_BIAS)
ALL_ROLES = (*schema.ROLES, *COMPANIONS, ITEM_LINKS)

_USERS = "user|customer|member|reviewer|visitor"
_ITEMS = "item|movie|product|artist|book|track|song|article|film|game|video"
# For each meaning, patterns from surest to least sure.
_COLUMNS = {
    schema.USER_ID: ("userid", f"({_USERS})(id)?|uid"),
    schema.ITEM_ID: ("itemid", f"({_ITEMS})id|iid|isbn|asin|sku", _ITEMS),
    schema.RANK: ("rank", "position|pos|ranking"),
    schema.SCORE: ("score", "prediction|predictedrating|pred|est|relevance", "rating"),
    schema.RATING: ("rating", "bookrating|overall|stars|weight|playcount"),
    RELEVANCE: ("relevance", "(is)?relevant|rel|grade|judge?ment", "label|target|(is)?click(ed)?|liked"),
    ENTITY_ID: ("entity(id)?",),
    schema.TIMESTAMP: ("timestamp", "time|datetime|date|unixreviewtime"),
    schema.TITLE: ("title", f"({_ITEMS})?(title|name)", "label"),
    schema.BIAS: ("bias", "(item|user)bias|intercept"),
    schema.HEAD: ("head", "headid|subject|h"),
    schema.RELATION: ("relation", "relationid|predicate|r"),
    schema.TAIL: ("tail", "tailid|object|t"),
    schema.BLOCKED: ("blocked", "isblocked|block"),
    schema.PINNED: ("pinned", "ispinned|pin"),
    schema.MIN_REACH: ("minreach", "minimumreach"),
    schema.MAX_REACH: ("maxreach", "maximumreach"),
    schema.REQUEST_ID: ("requestid", "(impression|slate|pageview|req)id|request"),
    schema.POSITION: ("position",),
    SLOT: ("pos|rank|slot|place|(item|display|slot)(position|rank|index)",),
    LOG_TIME: ("(impression|event|request|served|shown|logged|created)(time|timestamp|date|at)|ts", "day|dt"),
    schema.CLICKED: (
        "clicked",
        f"(is|was|has|n|num|total)?click(ed|s|count)?|({_ITEMS})(id)?s?clicked|clicked({_ITEMS}|id)(id)?s?",
    ),
    schema.RANDOM: ("random", "(is)?(rand|random|randomi[sz]ed)"),
    schema.PROPENSITY: ("propensity", "propensityscore|pscore"),
    SHOWN_LIST: (f"({_ITEMS})(id)?s(inview|shown)|shown(({_ITEMS})(id)?s|ids)|inview|slate",),
    EVENT: (r"event|action|\w*(event|(?<!trans)action|activity|behaviou?r)(type|name|kind)",),
    # Either a count, or a list of what was shown. The cells tell which.
    IMPRESSION_CELL: ("impressions?|imprs?|(n|num|total)impressions|impressions?(count|list)|timesshown",),
    schema.QUERY: ("(search)?query(id|text)?|search(term|text|string|id)|keywords?|qid",),
    schema.SIMILAR_ITEM_ID: (f"(similar|related|recommended|neighbou?r)({_ITEMS})?id|(similar|related)({_ITEMS})",),
    PAGE_ITEM: (f"(source|seed|anchor|page|context)({_ITEMS})(id)?",),
    schema.WEIGHT: ("weight|traffic|searches|pageviews|(search|query)(count|volume)",),
    ANY_ID: ("id", "key|token|word|node"),
    VECTOR: (f"(({_ITEMS}|user)?(features?|embeddings?|emb|vectors?|factors?))",),
    ITEM_LIST: (f"(recommended)?({_ITEMS})(id)?(s|list)|recommendations|recs|topk",),
    RECOMMENDED: (f"recommended({_ITEMS})(id)?(s|list)|recommendations|recs|topk",),
    SYSTEM: ("algorithm|algo|model|method|system|run|recommender|fold|partition",),
}
# "Target" or "rel" in a first row may well be data.
_UNSURE = (
    schema.QUERY,
    schema.WEIGHT,
    IMPRESSION_CELL,
    RELEVANCE,
    ENTITY_ID,
    SLOT,
    LOG_TIME,
    SHOWN_LIST,
    EVENT,
    schema.CLICKED,
    schema.RANDOM,
    schema.REQUEST_ID,
)
_SURE_HEADER = re.compile("|".join(pattern for name in _COLUMNS if name not in _UNSURE for pattern in _COLUMNS[name]))

_VECTORS = r"(emb|embeds?|embeddings?|factors?|vecs?|vectors?|tensors?|features|weights?)"
_LISTS = r"(recs?|recommendations?|topk|topn|top|lists?|predictions?|rankings?)"
# The first rule whose patterns all match a word of the name decides.
_FILES = (
    # KGAT keeps its relations' vectors beside those that an audit needs.
    (None, ("relations?", _VECTORS)),
    (schema.SIMILARITY_EMBEDDINGS, ("similarity|text|image|content", _VECTORS)),
    (USER_BIAS, ("users?", "bias(es)?")),
    (ITEM_BIAS, ("items?", "bias(es)?")),
    (schema.USER_EMBEDDINGS, ("users?|u", _VECTORS)),
    (schema.ITEM_EMBEDDINGS, (_VECTORS,)),
    (schema.IMPRESSIONS, ("impressions?",)),
    (schema.TEST, ("test|truth|holdout|heldout|qrels",)),
    (schema.NEW_RECOMMENDATIONS, ("new|challenger", _LISTS)),
    (schema.CANDIDATES, ("candidates",)),
    (schema.RECOMMENDATIONS, (_LISTS,)),
    (USER_IDS, ("users?", "ids|vocab|vocabulary")),
    (ITEM_IDS, ("items?", "ids|vocab|vocabulary")),
    (schema.KNOWLEDGE_GRAPH, ("kg|knowledge|triples",)),
    (schema.TRAIN, ("train|training|inter|interactions|ratings|history",)),
)


def matching(headers: list[str], meaning: str) -> list[str]:
    """The headers that most surely have this meaning."""
    for pattern in _COLUMNS[meaning]:
        found = [header for header in headers if re.fullmatch(pattern, plain(header))]
        if found:
            return found
    return []


def is_known_header(cell: str) -> bool:
    name = plain(cell)
    return len(name) > 1 and _SURE_HEADER.fullmatch(name) is not None


def stem(name: str) -> str:
    """The name of a file, or of a sheet or array inside one, without folder and type."""
    file, _, inner = name.partition("#")
    return inner or PurePosixPath(file).name.split(".")[0]


def exact_role(name: str) -> str | None:
    """Many other files are called users or rules, so those roles also need their columns."""
    roles = (role for role in ALL_ROLES if role not in (schema.USERS, schema.RULES))
    return next((role for role in roles if plain(role) == plain(stem(name))), None)


def is_about_users(name: str) -> bool:
    return bool(
        re.search(
            f"(({_USERS})s?|queries)(meta|metadata|info|profiles|details|attributes|segments)?$", plain(stem(name))
        )
    )


def likely_role(name: str) -> str | None:
    file, _, inner = name.partition("#")
    for text in (inner, PurePosixPath(file).name):
        if text.lower().endswith(".link"):
            return ITEM_LINKS
        if text.lower().endswith(".user"):
            return schema.USERS
        if re.fullmatch(r"(user|item|entity|relation)_list\.txt", text):
            return None  # KGAT's tables of original ids.
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
        for role, patterns in _FILES:
            if all(any(re.fullmatch(pattern, word) for word in words) for pattern in patterns):
                return role
        names_items = (
            words and re.fullmatch(f"({_ITEMS})s?|meta|metadata|catalog|catalogue", words[0]) and len(words) < 3
        )
        if names_items:
            return schema.ITEMS
        if words[-1:] == ["item"]:
            return schema.ITEMS
    return None


def is_prose(name: str) -> bool:
    return bool(re.match(r"read ?me|licen[cs]e|notice|terms|changelog|notes?$|about$|info$", stem(name).lower()))


def is_projector_metadata(name: str) -> bool:
    return re.fullmatch(r"meta\w*\.tsv", PurePosixPath(name).name.lower()) is not None


def is_total(cell: object) -> bool:
    """Whether a spreadsheet or pandas labels a summary row so."""
    return re.fullmatch(r"(grand|sub)?totals?|sum|summe|gesamt\w*|all|mean|average|avg", plain(cell)) is not None
