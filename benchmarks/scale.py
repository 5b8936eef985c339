"""The synthetic shop at multiples of Beauty's size: `python -m benchmarks.scale TIMES [METHOD ...]`."""

import sys

import fairviz
from benchmarks.measuring import Table, timed
from fairviz.io.assemble import assemble_frames
from fairviz.io.synthetic.shop import synthetic_shop

SHARE = 0.001


def shop(times: int) -> fairviz.Dataset:
    return assemble_frames("synthetic shop", synthetic_shop(22_000 * times, 12_000 * times, dimensions=64))


if __name__ == "__main__":
    data = shop(int(sys.argv[1]))
    table = Table(data)
    audit, seconds = timed(lambda: fairviz.audit(data, similar_share=SHARE))
    table.row("audit", seconds, f"{audit.similar_pairs:,} pairs, bias {audit.bias:.1%}")
    table.row("recount", timed(lambda: fairviz.audit(data, similar_share=SHARE, beta=0.05))[1])
    for method in sys.argv[2:] or ("gs", "er", "flow", "boost"):
        table.run(data, method, similar_share=SHARE)
