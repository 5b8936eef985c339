"""Logs: `python -m benchmarks.logs [verdicts] [alarms] [arms] [plan] [speed] [memory]`. All are synthetic."""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import duckdb

import fairviz
from benchmarks.measuring import fastest, timed
from benchmarks.planted_logs import judged, log_of_a_test, paired_vectors, trapped_log, two_armed_log, weekly_log

PAIRS = 150
ITEMS = 12_000


def verdicts() -> None:
    for at_random in (0.15, 0):
        log, merits = trapped_log(0, 10**6, PAIRS, 2000, at_random)
        audit = fairviz.audit(fairviz.load(impressions=log, item_embeddings=paired_vectors(PAIRS)), alpha=0.01)
        false, found = judged(audit.violations(), merits)
        print(f"{at_random:.0%} at random: {false:.1%} false, {found:.1%} found", audit.to_dict()["position_weights"])


def _is_alarm(seed: int, n_rows: int, **how: Any) -> bool:
    data = fairviz.load(impressions=weekly_log(seed, n_rows, PAIRS, **how), item_embeddings=paired_vectors(PAIRS))
    return fairviz.compare(data, every="week", alpha=0.01).change["verdict"] == "worse"


def alarms() -> None:
    cases: list[dict[str, Any]] = [{}, {"quiet": "request_id"}, {"quiet": "user_id", "other_users": True}]
    for how in cases:
        print(f"No change, {how}: {sum(_is_alarm(seed, 60_000, **how) for seed in range(200))} alarms in 200 logs")
    print(f"Lesser items halved: {sum(_is_alarm(seed, 300_000, halved=True) for seed in range(20))} caught of 20")


def _failures(seed: int, n_rows: int, treated: float, **how: Any) -> list[str]:
    log = two_armed_log(seed, n_rows, PAIRS, treated, **how)
    found = fairviz.compare(
        fairviz.load(impressions=log, item_embeddings=paired_vectors(PAIRS)), arms="arm", alpha=0.01
    )
    return [row["measure"] for row in fairviz.gate(found, fail_if_worse="shortfall,clicks").failures]


def arms() -> None:
    for treated in (0.5, 0.1):
        failures = [_failures(seed, 150_000, treated) for seed in range(200)]
        by_measure = Counter(measure for each in failures for measure in each)
        print(f"Equal arms, {treated:.0%} treated: {sum(map(bool, failures))} alarms in 200 logs, {dict(by_measure)}")
        caught = sum("shortfall" in _failures(seed, 300_000, treated, halved=True) for seed in range(20))
        print(f"  lesser items halved: {caught} caught of 20")


def plan() -> None:
    shop = fairviz.load("shop-log")
    for lam in (0.1, 0.25, 1):
        planned = fairviz.plan(shop, lam=lam)
        assert planned.users_for_gain
        lists = {
            "control": fairviz.mitigate(shop, lam=0).recommendations(),
            "fixed": fairviz.apply(shop, fairviz.mitigate(shop, lam=lam).boosts()).recommendations(),
        }
        n_found = 0
        for seed in range(100):
            log = log_of_a_test(seed, lists, planned.users_for_gain)
            data = fairviz.load(impressions=log, item_embeddings=shop.tables["item_embeddings"])
            n_found += fairviz.compare(data, arms="arm", alpha=shop.default_alpha).differences[0]["verdict"] == "better"
        print(f"λ = {lam}: with the {planned.users_for_gain:,} users planned, {n_found} of 100 tests find the gain")


def _write(folder: Path, n_rows: int) -> Path:
    paired_vectors(ITEMS // 2).to_parquet(folder / "item_embeddings.parquet")
    path = folder / "impressions.parquet"
    duckdb.execute(
        f"""COPY (SELECT floor({ITEMS} * pow(random(), 3))::INT::VARCHAR AS item_id, (i % 10 + 1)::INT AS position,
        i // 10 AS request_id, 'u' || hash(i // 10) % 200000 AS user_id, (random() < 0.02)::INT AS clicked,
        (hash(i // 10, 1) % 100 < 15)::INT AS random, TIMESTAMP '2026-01-05' + to_seconds(i // 20) AS timestamp,
        CASE WHEN hash(user_id, 2) % 2 = 0 THEN 'control' ELSE 'treated' END AS arm
        FROM range({n_rows}) t(i)) TO ?""",
        [str(path)],
    )
    return path


def speed() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = _write(Path(folder), 10**7)
        count = "SELECT item_id, position, count(*) FROM read_parquet(?) GROUP BY ALL"
        bare = fastest(lambda: duckdb.execute(count, [str(path)]).fetchnumpy())
        whole = fastest(lambda: fairviz.audit(folder, alpha=0.01).to_dict())
        print(f"10 million rows: a bare count {bare:.2f} s, the audit {whole:.2f} s, {whole / bare:.1f} times that")
        of_arms = fastest(lambda: fairviz.compare(folder, arms="arm", alpha=0.01).to_dict())
        print(f"  as two arms: {of_arms:.2f} s, {of_arms / whole:.1f} times the audit")
        without = {"impressions.random": "none"}
        shared = timed(lambda: fairviz.audit(fairviz.load(folder, columns=without), alpha=0.01).to_dict())[1]
        print(f"  with verdicts from shared users: {shared:.2f} s, {shared / bare:.1f} times")


def memory() -> None:
    # A child's own count would include the memory of its parent at the fork.
    peak = "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line), end='')"
    audit = f"import fairviz, sys; fairviz.audit(sys.argv[1], alpha=0.01).to_dict(); {peak}"
    with tempfile.TemporaryDirectory() as folder:
        _write(Path(folder), 10**8)
        seconds = timed(lambda: subprocess.run([sys.executable, "-c", audit, folder], check=True))[1]
        print(f"100 million rows: {seconds:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (verdicts, alarms, arms, plan, speed, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
