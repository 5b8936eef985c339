"""The command line that repeats a result."""

import shlex

from fairviz.core.dataset import UNKNOWN_FOLDER, Dataset
from fairviz.core.options import Option
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.change import COMPARISON, Change
from fairviz.fairness.changes.named_pairs import COLUMNS
from fairviz.workspace.saved import SUFFIX

PAIRS_FILE = "fairviz-pairs.csv"


def where_to_run(dataset: Dataset) -> str:
    """What a reader must know of the data that the command names."""
    if not dataset.arguments:
        return f"{UNKNOWN_FOLDER} stands for a saved analysis of this data, or a folder with a file for each role."
    if dataset.arguments[0] == UNKNOWN_FOLDER:
        return f"{UNKNOWN_FOLDER} stands for a folder that holds only the sources below, under these names."
    return f"Run it in the folder that holds {dataset.arguments[0]}." if dataset.arguments[0].endswith(SUFFIX) else ""


def _data_and_settings(audit: Audit) -> list[str]:
    settings = audit.settings
    words = [*(audit.dataset.arguments or [UNKNOWN_FOLDER]), "--alpha", repr(audit.alpha)]
    words += ["--beta", repr(audit.beta)] if audit.lipschitz is None else ["--lipschitz", repr(audit.lipschitz)]
    if settings.k:
        words += ["--k", str(settings.k)]
    words += [Option(name=name).flag for name in ("exact", "recommended_only") if getattr(settings, name)]
    for name, word in settings.words.items():
        words += [Option(name=name).flag, word]
    return words


def explore_command(audit: Audit) -> str:
    return shlex.join(["fairviz", "report", *_data_and_settings(audit), "--explore"])


def repeat_command(audit: Audit, result: Change | None) -> str:
    """The command line that gives the same figures."""
    words = _data_and_settings(audit)
    if result is None or result.method == COMPARISON:
        return shlex.join(["fairviz", "audit" if result is None else "compare", *words])
    words += ["--method", result.method]
    options = dict(result.options)
    opening = ""
    rows = options.get("pairs")
    if rows:
        opening = shlex.join(["printf", r"%s\n", ",".join(COLUMNS), *rows.split("\r\n")]) + f" > {PAIRS_FILE}\n"
        options["pairs"] = PAIRS_FILE
    for name, value in options.items():
        flag = Option(name=name).flag
        words += [flag] if value is True else [f"--no-{flag[2:]}"] if value is False else [flag, str(value)]
    return opening + shlex.join(["fairviz", "mitigate", *words])
