"""Flow's tuned constants.

They were set by objective and by time, never by `test`: on LightGCN vectors of `movies` and of Amazon Beauty at three
α, on SVD and ALS factors of Beauty, and against the optimum of small synthetic shops. `benchmarks` repeats those runs.
"""

DRAFT_ROUNDS = 4
REFINING_ROUNDS = 3
FAIR_START_ROUNDS = 3
STRICT_ROUNDS = 4
STRICT_ATTEMPTS = 3
# More rounds for a small problem, which can afford them, and for a λ this many times off the draft's.
SPARE_ROUNDS = 2
FAR = 6
FEW_ITEMS = 500
FEW_SLOTS = 50_000
HIGH_LAMBDA = 4
# Past an item's known users, each doubling of its audience is taken to cost this much more utility a slot.
FADE = 0.6
# A bundle holds at most one item for this many of its leader's neighbours, so a sparse graph is left as it is.
NEIGHBOURS_PER_MEMBER = 6
# A plan within one of `TOTAL_PARTS` of the total is close enough for single steps to finish it.
LEVEL_STEP = 2.0
PRICE_RANGE = 8.0
TOTAL_PARTS = 100
# Items that share their users drift to their prices together, and slowly. Overshooting gets them there sooner.
# Around a cycle of slots it can feed on itself, so it has a limit. Limits and radii are in units of utility.
OVERSHOOT = 0.7
MOST_OVERSHOOT = 1 / 16
PRICE_ROUNDS = 40
SETTLED = 1 / 200
# The search for paths gives up after `PATIENCE` passes' worth of links, when cost scaling would have been as quick.
FIRST_RADIUS = 1 / 32
PATIENCE = 50
# Each attempt that misses a quota widens the market, and the band of margins that cost scaling decides.
BANDS = (0.2, 0.2, 0.4, 0.8, *[float("inf")] * 5)
# After another method, meeting the last quotas takes most of the time, so this share of the slots may miss them.
SLACK = 0.005
# With that slack, a large problem does as well on a first band this narrow, in a third of the time.
NARROW_BAND = 0.025
