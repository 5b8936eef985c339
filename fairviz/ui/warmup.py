"""What the server runs beside itself: it fills numba's disk cache, then becomes its side process."""

import os

from fairviz.fairness.breakdown import ranked_clusters
from fairviz.io.synthetic.examples import small_shop
from fairviz.methods.run import run_mitigation
from fairviz.workspace.side_process import serve
from fairviz.workspace.workspace import Workspace


def compile_loops() -> None:
    shop = Workspace(small_shop())
    plain = shop.request(device="cpu")
    ranked = shop.request(device="cpu", rank_weight="log")
    shop.compare(plain, {"one": shop.dataset, "other": shop.dataset}).to_dict()
    runs = [plain.but(method=name) for name in ("boost-flow", "flow", "gs", "fairrec", "er")]
    for request in (*runs, ranked.but(method="boost", max_user_loss=0.5)):
        audit = shop.audit(request)
        ranked_clusters(audit)
        # Past the cache of runs, which would leave nothing to compile.
        run_mitigation(audit, request.maker).to_dict()


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(5)  # Visitors come first.
    serve(compile_loops)
