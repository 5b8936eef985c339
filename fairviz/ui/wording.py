"""The engine's messages name flags, as the command line has them. A page names its own controls instead."""

import re

from fairviz.methods.registry import all_options, methods
from fairviz.present.words import merit
from fairviz.simulation.scenario import SCENARIO

_FILE_ROW = "the file's row on the Data page"
_CONTROLS = {
    "--alpha": "α",
    "--similar-share": "“α as a percentage of pairs”",
    "--beta": "β",
    "--lipschitz": "“Stricter for closer pairs”",
    "--lambda": "λ",
    "--k": "k",
    "--merit": "“Fair means”",
    "--likeness": "“Alike by”",
    "--likeness-of": "“Look-alikes by the vectors of”",
    "--within": "“Alike only within”",
    "--across": "“Only pairs across groups”",
    "--recommended-only": "“Count only items that are shown”",
    "--exact": "“Search all pairs”",
    "--reach lists": "“Reach from: The model's lists”",
    "--max-score-loss": "“Budget”",
    "--pairs": "“One pair”",
    "--stop-after": "“End them after round”",
    "--min-rating": "“Lowest rating kept”",
    "--date-order": "“Dates begin with”",
    "--device cpu": "“Device: cpu”",
    "--column": _FILE_ROW,
    "--where": _FILE_ROW,
}
# A user's own words stand in quotation marks, and stay as they are.
_QUOTED = r"“[^”]*”|(?<!\w)'[^']*'(?!\w)"
_FLAG = r"(?<![\w-])--(?:(?:method|merit|reach|device|within) [a-z][\w-]*|column \S+=\w+|[a-z][a-z-]*[a-z]|k)(?![\w-])"


def in_controls(text: str) -> str:
    if "--" not in text:
        return text
    return re.sub(f"({_QUOTED})|{_FLAG}", lambda found: found[1] or _control(found[0]), text)


def _control(words: str) -> str:
    if words in _CONTROLS:
        return _CONTROLS[words]
    flag, _, value = words.partition(" ")
    if flag == "--method" and value in methods():
        return methods()[value].label
    if flag == "--merit" and value in merit.NAMED:
        return f"“Fair means: {merit.label(value)}”"
    if flag == "--within" and value:
        return f"“Alike only within: {value}”"
    if flag == "--column":
        return _FILE_ROW
    labels = {option.flag: option.label for option in (all_options() | dict(SCENARIO)).values()}
    label = labels.get(flag, flag.removeprefix("--").replace("-", " "))
    control = _CONTROLS.get(flag, f"“{label.capitalize()}”")
    return f"{control} {value}".strip()
