"""Describes what programs can rely on. Run on a release, it writes the files that hold later code to that release:

python tests/released/surface.py COMMIT
"""

import inspect
import io
import json
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from pathlib import Path

import pandas as pd
import typer

import fairviz
from fairviz.cli.main import build_app, main

HERE = Path(__file__).parent
COMMANDS = {
    "intake": "intake tiny",
    "audit": "audit tiny --out {out}",
    "audit under Lipschitz": "audit tiny --lipschitz 1",
    "mitigate": "mitigate tiny --method gs --out {out}",
    "compare": "compare tiny --new-recommendations {tiny}/recommendations.csv",
    "measures": "measures tiny",
    "sweep": "sweep tiny --methods gs --out {out}",
    "train": "train shop --model bpr --epochs 1 --out {out}-model",
}


def key_paths(value, path=""):
    if isinstance(value, list):
        return {found for entry in value for found in key_paths(entry, f"{path}[]")}
    if isinstance(value, dict):
        return {
            found for key, entry in value.items() for found in (f"{path}.{key}", *key_paths(entry, f"{path}.{key}"))
        }
    return set()


def outputs():
    """Each command's JSON keys, and the columns of the table that it writes."""
    found = {}
    for name, line in COMMANDS.items():
        with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()) as printed:
            out, tiny = Path(folder, "table.csv"), Path(fairviz.__file__).parents[1] / "sample_data" / "tiny"
            with suppress(SystemExit):
                main([word.format(out=out, tiny=tiny) for word in line.split()] + ["--json"])
            columns = list(pd.read_csv(out)) if out.exists() else []
        found[name] = {"keys": sorted(key_paths(json.loads(printed.getvalue()))), "columns": columns}
    return found


def flags():
    return {
        name: {
            flag: [not getattr(each, "is_flag", False), each.required] for each in command.params for flag in each.opts
        }
        for name, command in typer.main.get_command(build_app()).commands.items()
    }


def parameters():
    functions = {name: getattr(fairviz, name) for name in fairviz.__all__}
    return {
        name: [
            [each.name, each.kind.name, "required" if each.default is each.empty else _plain(each.default)]
            for each in inspect.signature(function).parameters.values()
        ]
        for name, function in functions.items()
        if inspect.isfunction(function)
    }


def _plain(default):
    return getattr(default, "__name__", repr(default))


def runs_of_every_method():
    shop = fairviz.load(**_small_shop())
    goals = [
        ("flow", {"lam": 4}),
        ("flow", {"strict": True}),
        ("flow", {"max_score_loss": 0.05}),
        ("gs", {}),
        ("er", {"lam": 8, "allow_hiding": True, "seed": 3}),
        ("mc", {"seed": 1}),
        ("hb", {"lam": 2, "preset": "paper"}),
    ]
    settings = {"similar_share": 0.05, "beta": 0.2, "k": 3}
    return [
        *(fairviz.mitigate(shop, name, **goal, **settings) for name, goal in goals),
        fairviz.compare(shop, **settings),
    ]


def _small_shop():
    from fairviz.io.synthetic.shop import synthetic_shop

    tables = synthetic_shop(40, 30, dimensions=4, seed=2)
    others = fairviz.mitigate(fairviz.load(**tables), "mc", k=3).recommendations()
    return tables | {"new_recommendations": others}


if __name__ == "__main__":
    from fairviz.ui.link import parameters as link_parameters
    from fairviz.ui.shell import PAGES

    first, *others = runs = runs_of_every_method()
    fairviz.save_analysis(first, HERE / f"{sys.argv[1]}.fairviz", runs=others)
    surface = {
        "names": fairviz.__all__,
        "parameters": parameters(),
        "flags": flags(),
        "outputs": outputs(),
        "pages": [path for _, _, path in PAGES],
        "links": {name: option.default for name, option in link_parameters().items()},
        "runs": [run.to_dict() | {"lists": run.recommendations()["item_id"].str.cat(sep=" ")} for run in runs],
    }
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in surface.items())
    (HERE / f"{sys.argv[1]}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
