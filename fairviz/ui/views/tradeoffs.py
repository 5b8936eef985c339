"""Trade-offs: every method over λ on one plot, items against users, the α × β grid, and the paper's experiment."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.change import Change
from fairviz.methods.mitigation import Mitigation
from fairviz.methods.registry import all_options, methods
from fairviz.present.charts.tradeoffs import experiment_bars, trade_off_plot
from fairviz.present.words import findings, verdicts
from fairviz.training.training import MODELS
from fairviz.ui import blocks, controls, link, pickers, run_names, session, state, tables
from fairviz.ui.components import plot
from fairviz.ui.jobs import Job
from fairviz.workspace.fronts import capped_requests, front_requests, pareto_front
from fairviz.workspace.paper import SHIPPED_RESULTS, outdated_methods
from fairviz.workspace.request import Request
from fairviz.workspace.sweep import LAMBDAS, left_out, paper_grid, plan, results_table

COLUMNS = ["shortfall_reduction", "widest_reduction", "bias_reduction", "lifted_share", "idle_cut_share"]
COLUMNS += ["items_hidden", "ndcg_loss", "ndcg_loss_low", "ndcg_loss_high", "score_loss", "trade_off"]
TERMS = (
    "Shortfall sums the unfair gaps of all pairs. Uncapped, an item may lose any share of its reach, to anyone. "
    "Focus is how much "
    "more Boost weighs the widest pairs: at focus 0, every lacking list counts alike."
)
WORST_OFF = "worst_off_loss"
# A headline, and the evidence beneath it.
Finding = tuple[str, str]
DATASET_LABELS = {"amazon-beauty": "Amazon Beauty", "amazon-cellphones": "Amazon Cell Phones"}


def show() -> None:
    headline = st.container(key="growing_headline")
    views = {"methods": _methods, "users": _two_sided, "grid": _grid, "paper": _experiment}
    labels = "All methods", "Items against users", "α × β grid", "The paper's experiment"
    name, tab = pickers.tabs(dict(zip(views, labels, strict=True)), "tradeoff_view")
    with tab:
        finding = views[name]()
    with headline:
        blocks.finding(*finding)


def _sweep(requests: Sequence[Request]) -> tuple[list[Mitigation], Job]:
    workspace = session.workspace()
    requests = list(dict.fromkeys(requests))

    def work(job: Job) -> None:
        for _, result in workspace.sweep(requests, job.report):
            job.partial.append(result)

    job = session.start("sweep", tuple(requests), work)
    job.finished.wait(0.15)
    return list(job.partial), job


def _progress(job: Job, n_drawn: int) -> None:
    with st.container():
        if job.error:
            session.follow(job)
        elif not job.finished.is_set() or len(job.partial) > n_drawn:
            session.watch(job, until=lambda: len(job.partial) > n_drawn)


def _open(result: Change) -> None:
    """This page follows the sidebar, so a point that was drawn just before a move there does not take it back."""
    session.end_errand()
    session.use_method_of(result)
    state.put("own_options", False)
    session.go_to("mitigate")


def _label(name: str) -> str:
    return methods()[name].label


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(method=table["method"].map(_label))


def _asked(audit: Audit) -> Request:
    """Opening a point sets its options on Mitigate, so they hold here only if the visitor says so."""
    return Request(settings=audit.settings).but(**(link.options_in(state.values()) if state.get("own_options") else {}))


def _every_method(audit: Audit) -> list[Request]:
    return plan([_asked(audit)], _able(_asked(audit)), LAMBDAS)


def _able(request: Request) -> list[str]:
    unable = left_out(request, session.dataset().rules)
    return [name for name in methods() if name not in unable]


def _say_who_is_left_out(audit: Audit) -> None:
    options = link.options_in(state.values())
    if options:
        label = f"Use the options from Mitigate ({', '.join(all_options()[name].label for name in options)})"
        controls.switch(label, state.bound("own_options"), help="Otherwise every method runs at its defaults.")
    blocks.notice(
        [f"{_label(name)} is left out. {why}" for name, why in left_out(_asked(audit), audit.dataset.rules).items()]
    )


def _finding(audit: Audit, results: Sequence[Change], benefit: str, cost: str) -> Finding:
    headline, evidence = verdicts.best_trade_off(results, benefit, cost)
    return findings.among(audit.audience) + headline, evidence


def _methods() -> Finding:
    audit = session.audit_of_lists()
    if not audit.violating_pairs:
        return "There is nothing to trade off.", findings.headline(audit)
    with st.container(horizontal=True, vertical_alignment="center"):
        pickers.benefit_switch()
        benefit = state.benefit()
        certified = state.get("axis") == "shortfall"
        whiskers = "Whiskers are 95% intervals over users. " if audit.accuracy else ""
        proof = "Boost proves that no re-ranker reaches the grey region without hiding an item. "
        blocks.heading(
            "Up and left is better.",
            f"{proof if certified else whiskers}Lines follow λ from 1/16 to 16. Click a point to load it.",
        )
    results, job = _sweep([*front_requests(audit.settings), *_every_method(audit)])
    cost = "standardised_loss" if certified else "cost"
    plot(
        trade_off_plot(
            results,
            verdicts.best_run(results, benefit, cost),
            benefit=benefit,
            cost=cost,
            full=True,
            names=run_names.of(results),
        ),
        "sweep",
        "Benefit against cost, for every method",
        on_click=run_names.opening(_open),
        holds_still=f"{session.data_key()} {hash(audit.settings)} {benefit}",
    )
    _progress(job, len(results))
    blocks.text(f"{verdicts.STANDARDISED} {TERMS}" if certified else TERMS, quiet=True)
    _say_who_is_left_out(audit)
    if results:
        more = pickers.folded("tradeoffs", "More: every run, as a table")
        if more:
            with more:
                table = results_table(results).sort_values(benefit, ascending=False)
                names = [results[place].series for place in table.index]
                blocks.heading(
                    "Every run.",
                    "Trade-off is the paper's T: bias reduction over NDCG loss. No run beats a Pareto one on those "
                    "two.",
                )
                tables.show(
                    table.assign(method=names)[["method", "lambda", *COLUMNS, "gini_after", "pareto"]],
                    name="sweep",
                    on_pick=lambda place: _open(results[place]),
                )
                tables.download("Download the table", lambda: table, "sweep")
    return _finding(audit, results, benefit, cost)


def _two_sided() -> Finding:
    audit = session.audit_of_lists()
    benefit = "shortfall_reduction"
    if not audit.violating_pairs:
        return "There is nothing to trade off.", findings.headline(audit)
    blocks.heading(
        "What items gain, against what the worst-off users pay.",
        "A mean hides those whose lists change most. Boost can cap each user's loss. Click a point to load it.",
    )
    results, job = _sweep([*front_requests(audit.settings), *capped_requests(audit.settings), *_every_method(audit)])
    best = verdicts.best_run(results, benefit, WORST_OFF)
    plot(
        trade_off_plot(results, best, benefit=benefit, cost=WORST_OFF, full=True, names=run_names.of(results)),
        "two_sided",
        "Shortfall reduction against the loss of the worst-off users, for every method",
        on_click=run_names.opening(_open),
        holds_still=f"{session.data_key()} {hash(audit.settings)} {benefit}",
    )
    _progress(job, len(results))
    blocks.text(TERMS, quiet=True)
    _say_who_is_left_out(audit)
    front = pareto_front(results, benefit, WORST_OFF)
    if front:
        more = pickers.folded("tradeoffs", "More: the Pareto front, as a table")
        if more:
            with more:
                table = results_table(front).assign(method=[run.series for run in front])
                blocks.heading(
                    "The Pareto front.", "No run removes more shortfall at less cost to the worst-off tenth."
                )
                tables.show(
                    table[["method", "lambda", benefit, WORST_OFF, "score_loss", "ndcg_loss", "items_hidden"]],
                    name="front",
                    on_pick=lambda place: _open(front[place]),
                )
                tables.download("Download the front", lambda: table, "two-sided-front")
    return _finding(audit, results, benefit, WORST_OFF)


def _grid() -> Finding:
    audit = session.audit_of_lists()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = _able(paper_grid(_asked(audit))[0])
        # This page's own choice: the fix on Mitigate stays as it is.
        name = controls.segments(
            "Method", {each: _label(each) for each in names}, controls.remembered("grid", session.method())
        )
        blocks.text(
            f"At the paper's three α and three β, with λ = {state.get('lambda'):g} from the Mitigate page.", quiet=True
        )
    requests = plan(paper_grid(_asked(audit)), [str(name)], [state.get("lambda")])
    results, job = _sweep(requests)
    _progress(job, len(results))
    _say_who_is_left_out(audit)
    if results:
        table = results_table(results)
        table.insert(0, "similar_share", [request.settings.similar_share for request in requests[: len(results)]])
        tables.show(table[["similar_share", "alpha", "beta", "bias_before", "chance_bias", *COLUMNS]])
        tables.download("Download the grid", lambda: table, "alpha-beta-grid")
    return verdicts.reduction_range(_label(str(name)), [result.bias_reduction for result in results]), ""


def _experiment() -> Finding:
    session.leave("sweep")
    results = pd.read_csv(SHIPPED_RESULTS)
    with st.container(horizontal=True):
        datasets = {name: DATASET_LABELS[name] for name in results["dataset"].unique()}
        dataset = controls.select("Data", datasets, controls.remembered("experiment_data", None))
        models = results[results["dataset"] == dataset]["model"].unique()
        labels = {name: MODELS[name].label for name in models}
        model = controls.select("Recommender", labels, controls.remembered("experiment_model", None))
        figures = {
            "bias_reduction": "Bias reduction (Figure 2)",
            "shortfall_reduction": "Shortfall reduction",
            "ndcg_loss": "NDCG loss (Table 2)",
            "trade_off": "Trade-off T (Figure 3)",
        }
        column = controls.select("Figure", figures, controls.remembered("experiment_figure", None))
    rows = results[(results["dataset"] == dataset) & (results["model"] == model)]
    plot(experiment_bars(rows, column), "experiment", figures[column])
    outdated = outdated_methods(rows)
    if outdated:
        blocks.notice(
            f"For this model, the rows of {' and '.join(outdated)} come from an earlier version of the method."
        )
    blocks.text(
        "Our repeat of Wang and Wang's §6 on the Amazon reviews of McAuley et al. The sidebar does not apply here.",
        quiet=True,
    )
    more = pickers.folded("tradeoffs", "More: what each method does, and every row")
    if more:
        with more:
            for name in rows["method"].unique():
                blocks.heading(f"{_label(name)}:", methods()[name].summary)
            tables.show(_labelled(rows).filter(["method", "lambda", "similar_share", "beta", *COLUMNS]))
            tables.download("Download all results", lambda: results, "paper-experiment")
    means = rows.groupby("method")[["bias_reduction", "shortfall_reduction", "ndcg_loss"]].mean()
    bias, shortfall, accuracy = means.idxmax().map(_label)
    return (
        f"On average here, {bias} removes the most bias, {shortfall} the most shortfall, "
        f"and {accuracy} costs the most accuracy."
    ), ""
