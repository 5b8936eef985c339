"""The roles a table can play, and their column names."""

USER_ID = "user_id"
ITEM_ID = "item_id"
RANK = "rank"
SCORE = "score"
TITLE = "title"
BIAS = "bias"
# How often a list is shown.
WEIGHT = "weight"
# What a list can belong to. Its id stands under user_id, whichever it is.
USER, QUERY, PAGE = CONTEXTS = "user", "query", "page"
SIMILAR_ITEM_ID = "similar_item_id"
# Parquet keeps a frame's attrs. These say what a table's lists belong to, and which column of users is their weight.
CONTEXT_KEY, WEIGHT_KEY = "fairviz.context", "fairviz.weight"
RATING = "rating"
TIMESTAMP = "timestamp"
HEAD, RELATION, TAIL = "head", "relation", "tail"
# Why a candidate was reached: an item of the user's, a relation, a node, and the relation from there to the candidate.
PATH_COLUMNS = ("path_item_id", "path_out", "path_node", "path_back")
REQUEST_ID, POSITION, CLICKED, RANDOM, PROPENSITY = "request_id", "position", "clicked", "random", "propensity"
LOG_COLUMNS = (ITEM_ID, USER_ID, REQUEST_ID, POSITION, TIMESTAMP, CLICKED, RANDOM, PROPENSITY)
# The impressions that a row of a log stands for.
COUNT = "count"
AVAILABLE_FROM, AVAILABLE_UNTIL, AVAILABILITY = "available_from", "available_until", "availability"
BLOCKED, PINNED, MIN_REACH, MAX_REACH = RULE_COLUMNS = "blocked", "pinned", "min_reach", "max_reach"

ITEM_EMBEDDINGS = "item_embeddings"
USER_EMBEDDINGS = "user_embeddings"
SIMILARITY_EMBEDDINGS = "similarity_embeddings"
RECOMMENDATIONS = "recommendations"
NEW_RECOMMENDATIONS = "new_recommendations"
CANDIDATES = "candidates"
TRAIN = "train"
TEST = "test"
ITEMS = "items"
KNOWLEDGE_GRAPH = "knowledge_graph"
LAYOUT = "layout"
USERS = "users"
RULES = "rules"
IMPRESSIONS = "impressions"

# The columns that hold ids. They are text, and may not be blank.
ID_COLUMNS: dict[str, tuple[str, ...]] = {
    ITEM_EMBEDDINGS: (ITEM_ID,),
    USER_EMBEDDINGS: (USER_ID,),
    SIMILARITY_EMBEDDINGS: (ITEM_ID,),
    RECOMMENDATIONS: (USER_ID, ITEM_ID),
    NEW_RECOMMENDATIONS: (USER_ID, ITEM_ID),
    CANDIDATES: (USER_ID, ITEM_ID),
    TRAIN: (USER_ID, ITEM_ID),
    TEST: (USER_ID, ITEM_ID),
    ITEMS: (ITEM_ID,),
    KNOWLEDGE_GRAPH: (HEAD, RELATION, TAIL),
    LAYOUT: (ITEM_ID,),
    USERS: (USER_ID,),
    RULES: (ITEM_ID,),
    IMPRESSIONS: (ITEM_ID,),
}
ROLES = tuple(ID_COLUMNS)
VECTOR_ROLES = (ITEM_EMBEDDINGS, USER_EMBEDDINGS, SIMILARITY_EMBEDDINGS, LAYOUT)
LIST_ROLES = (RECOMMENDATIONS, NEW_RECOMMENDATIONS, CANDIDATES)
