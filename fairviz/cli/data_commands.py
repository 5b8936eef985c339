"""Commands that make data: vectors, samples and the paper's experiment."""

from pathlib import Path
from typing import Annotated

import typer

from fairviz import api
from fairviz.cli import output
from fairviz.cli.flags import Device, Flags, Json, Scheduler
from fairviz.core import limits
from fairviz.core.errors import InputError
from fairviz.core.files import APP_ROOT, write_files
from fairviz.core.schema import ITEMS, SIMILARITY_EMBEDDINGS, TRAIN
from fairviz.core.text import count, examples
from fairviz.io.loading import SAMPLES, load_sample
from fairviz.io.synthetic.shop import synthetic_shop
from fairviz.io.writing import as_embedded, require_new_folder, require_safe_output, write_folder, write_table
from fairviz.training.training import MODELS
from fairviz.workspace.paper import accuracy_loss_table, read_experiment, run_experiment

NewFolder = Annotated[Path, typer.Option(metavar="FOLDER", help="A new folder for the data set.")]


def train(
    flags: Flags,
    out: NewFolder,
    beam: Annotated[
        tuple[int, int, int] | None, typer.Option(metavar="A B C", help="PGPR: the actions followed at each step.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Turn past interactions into a dataset folder with embeddings."""
    require_new_folder(out)
    with output.progress_bar() as progress:
        history = flags.open(alone=TRAIN).dataset
        require_safe_output(out, history)
        training = api.train(history, beam=beam, progress=progress, **flags.asked())
    write_folder(training.dataset.tables, out)
    if as_json:
        return output.show_json(training.to_dict() | {"notes": [*history.notes, *training.notes]})
    output.show_notes([*history.notes, *training.notes])
    accuracy = f" NDCG@10 on test is {training.accuracy.ndcg:.4f}." if training.accuracy else ""
    output.say(
        f"Trained {MODELS[training.model].label} for {training.epochs} epochs in {training.seconds:.0f} s.{accuracy}"
    )
    output.say(f"Next: fairviz serve {out}")


def embed(
    flags: Flags,
    out: Annotated[Path, typer.Option(metavar="FILE", help="For the vectors, as Parquet or CSV.")],
    columns: Annotated[str, typer.Option(help="The columns of items to read, such as title,category.")] = "title",
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A sentence-transformers model or folder. Default: TF-IDF.")
    ] = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Make similarity_embeddings from the items' own words."""
    names = [name.strip() for name in columns.split(",") if name.strip()]
    with output.progress_bar() as progress:
        dataset = flags.open(out, plays=SIMILARITY_EMBEDDINGS, needs=[ITEMS]).dataset
        vectors = api.embed(dataset, names, model=model, device=device, progress=progress)
    write_table(as_embedded(vectors), out)
    wordless = dataset.item_ids[~vectors.iloc[:, 1:].to_numpy().any(axis=1)]
    note = f"Without words, and so similar to nothing, {count(len(wordless), 'item')}: {examples(wordless)}."
    notes = [*dataset.notes, *vectors.attrs["notes"], *([note] if len(wordless) else [])]
    if as_json:
        return output.show_json({"n_items": len(vectors), "dimensions": vectors.shape[1] - 1, "notes": notes})
    output.show_notes(notes)
    output.say(
        f"Wrote {count(len(vectors), 'vector')} to {out}. Give it as --similarity-embeddings, or keep it in the data's "
        "folder under that name. Likeness is then by content, unless you say --likeness model."
    )


def sample(
    name: Annotated[str | None, typer.Argument(help="Leave it out to list the samples.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FOLDER", help="A new folder for the data set.")] = None,
    users: Annotated[int | None, typer.Option(max=limits.USERS, help="Generate a shop with this many users.")] = None,
    items: Annotated[int | None, typer.Option(max=limits.ITEMS, help="Generate a shop with this many items.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="For a generated shop.")] = 0,
) -> None:
    """List the samples, copy one to a folder, or generate a synthetic shop of any size."""
    if name is None:
        return output.say(*(f"{key}: {each.description}" for key, each in SAMPLES.items()))
    generated = users is not None or items is not None or seed != 0
    is_no_such_sample = name not in SAMPLES or (generated and name != "shop")
    if is_no_such_sample:
        raise InputError(f"Choose one of {', '.join(SAMPLES)}. Only shop takes --users, --items and --seed.")
    folder = out or Path(name)
    require_new_folder(folder)
    shipped = load_sample(name)
    size = shipped.n_users if users is None else users, shipped.n_items if items is None else items
    readme = {"README.md": (APP_ROOT / "sample_data" / name / "README.md").read_bytes()}
    write_folder(synthetic_shop(*size, seed=seed) if generated else shipped.tables_to_write(), folder, readme)
    output.say(f"Wrote {folder}.")


def experiment(
    config: Annotated[Path, typer.Argument(help="A TOML file that names data sets, models and settings.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For the models and results. Give it again to resume.")],
    data: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Holds the data sets. Default: the config's.")
    ] = None,
    scheduler: Scheduler = None,
    device: Device = "auto",
) -> None:
    """Repeat the paper's experiment: train each model, then sweep every method over α and β."""
    from fairviz.present.report.report import render_experiment

    with output.progress_bar() as progress:
        for results in run_experiment(read_experiment(config), data or config.parent, out, device, scheduler, progress):
            write_table(results, out / "results.csv")
    write_table(accuracy_loss_table(results), out / "table2.csv")
    write_files({out / "figures.html": render_experiment(results).encode()})
    output.say(f"Wrote results.csv, table2.csv and figures.html to {out}.")
