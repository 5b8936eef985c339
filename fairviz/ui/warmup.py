"""Compiles every loop into numba's disk cache. The server runs this beside itself, once for each install."""

from fairviz.fairness.audit import run_audit
from fairviz.fairness.breakdown import ranked_clusters
from fairviz.fairness.comparing.result import compare_models
from fairviz.fairness.settings import Settings
from fairviz.io.examples import small_shop
from fairviz.methods.registry import configure
from fairviz.methods.run import run_mitigation


def compile_loops() -> None:
    audit = run_audit(small_shop(), Settings(device="cpu"))
    ranked_clusters(audit)
    audit.to_dict()
    compare_models({"one": audit.dataset, "other": audit.dataset}, audit.settings).to_dict()
    for method in ("boost-flow", "flow", "gs", "fairrec"):
        run_mitigation(audit, configure(method, {}))
    ranked = run_audit(audit.dataset, Settings(device="cpu", rank_weight="log"))
    ranked_clusters(ranked)
    run_mitigation(ranked, configure("boost", {"max_user_loss": 0.5})).to_dict()


if __name__ == "__main__":
    compile_loops()
