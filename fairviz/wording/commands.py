"""The command line that repeats a result."""

import shlex

from fairviz.auditing.audit import Audit
from fairviz.auditing.named_pairs import COLUMNS
from fairviz.mitigation.method import COMPARISON
from fairviz.mitigation.options import Option
from fairviz.mitigation.result import Mitigation

PAIRS_FILE = "fairviz-pairs.csv"


def repeat_command(audit: Audit, result: Mitigation | None) -> str:
    """The command line that gives the same figures. DATA stands for data that has no path."""
    words = [*(audit.dataset.arguments or ["DATA"]), "--alpha", repr(audit.alpha)]
    words += ["--beta", repr(audit.beta)] if audit.lipschitz is None else ["--lipschitz", repr(audit.lipschitz)]
    words += ["--k", str(audit.k), *["--recommended-only"] * audit.settings.recommended_only]
    if result is None or result.method == COMPARISON:
        return shlex.join(["fairviz", "audit" if result is None else "compare", *words])
    words += ["--method", result.method]
    options, opening = result.maker.changed_options(), ""
    if rows := options.get("pairs"):
        opening = shlex.join(["printf", r"%s\n", ",".join(COLUMNS), *rows.split("\r\n")]) + f" > {PAIRS_FILE}\n"
        options["pairs"] = PAIRS_FILE
    for name, value in options.items():
        flag = Option(name=name).flag
        words += [flag] if value is True else [f"--no-{flag[2:]}"] if value is False else [flag, str(value)]
    return opening + shlex.join(["fairviz", "mitigate", *words])
