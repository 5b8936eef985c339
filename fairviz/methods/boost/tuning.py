"""Boost's tuned constants, the same for all data.

They were set by the objective, the certificate and time: on LightGCN vectors of `movies` and of Amazon Beauty at
three α, and on SVD and ALS factors of both. `benchmarks.boost` repeats those runs.
"""

# Each round is a temperature, in standard deviations of a user's scores, and a number of steps. The last one repeats.
COLD_ROUNDS: tuple[tuple[float, int], ...] = (
    (0.3, 10),
    (0.15, 12),
    (0.08, 16),
    (0.05, 20),
    (0.04, 24),
    (0.03, 32),
    (0.02, 32),
)
WARM_ROUNDS = ((0.1, 20), *COLD_ROUNDS[2:])
# The search ends at this gap, or once two rounds leave more than `STALLED` of it.
GOOD_GAP = 0.01
STALLED = 0.85
MOST_ROUNDS = 14
# A scoring pass adds at least this many slots for each user.
NEW_SLOTS = 16
# An item's coverage is taken to rise with its boost at least this fast, as a share of it and in lists.
SLOPE_SHARE = 0.5
LEAST_SLOPE = 1.5
# What is left, one step on, of a steeper slope that an item was seen to have.
MEMORY = 0.7
BALANCING_PASSES = 4
POLISHING_PASSES = 3
# Lists are rounded about as often as the offers fit into `FEW_SLOTS`, with boosts shaken by this much.
FEW_SLOTS = 20_000
MOST_ROUNDINGS = 16
SHAKE = 0.1
# What an item with under half a list loses in score when lists are rounded.
SLIVER_COST = 30.0
# An unmet floor is first fined its price and this much more, in standard deviations. The rest grows with each pass.
FIRST_FINE = 0.1
FINE_GROWTH = 1.6
MOST_MENDING_PASSES = 50
# While its items have too few offers, a floor's price rises by at most this in a round.
PRICE_RISE = 1.5
# Under a cap on users' loss, their pulls are set anew after this many steps.
STEPS_A_PULL = 4
# In Boost + Flow, all of today's violations cost this share of what all of its shortfall costs.
FLOW_SHARE = 0.35
# Flow starts with the slots down to about this many times k in rank, and with each item's keenest fans.
HANDED_DEPTH = 2.5
HANDED_FANS = 24
# A boost prices only small changes of coverage, so Flow may move an item by this share of it, and this many lists.
ROOM_SHARE = 0.05
ROOM_LISTS = 35
# At λ = 1, a new listing on trial may be boosted this far past its stand-in, in standard deviations.
TRIAL_PRICE = 1.0
# Past this many offers, a round looks only at those down to about `NEAR_DEPTH` times k in rank.
MANY_OFFERS = 300_000
NEAR_DEPTH = 2.5
