"""Measures: the nine exposure measures, each on the range that this data can reach."""

import streamlit as st

from fairviz.auditing.audit import Exposure, original_exposure
from fairviz.auditing.measuring import catalogue_caveat, measure_audit
from fairviz.charts.measures import lorenz_curve, measures_against_k, range_tracks
from fairviz.compute.device import choose_device
from fairviz.data.lists import longest_k, resolve_k
from fairviz.metrics.exposure import Measures, exposure_measures
from fairviz.ui import blocks, pickers, session, state
from fairviz.ui.components import plot
from fairviz.wording import verdicts
from fairviz.wording.measures import ADVICE, agreement, concentration, limits_that_apply, measures_table, why_less_fair

K_VALUES = (1, 2, 3, 5, 10, 15, 20)


def show() -> None:
    dataset, settings = session.dataset(), session.settings()
    device = choose_device(settings.device)
    exposure = original_exposure(dataset, resolve_k(dataset, settings.k), device)
    headline, result, with_alpha = st.container(), None, False
    if dataset.similarity_vectors is not None:
        switch, vocd = st.columns(2)
        with switch:
            result = pickers.after_switch("Compare with the lists after")
        with_alpha = vocd.toggle(
            "VoCD uses the sidebar's α and β", help="The authors count all pairs, with β = 0.", **state.bound("vocd")
        )
    before = measure_audit(session.audit()) if with_alpha else _measured(exposure)
    after = (measure_audit(result.after) if with_alpha else _measured(result.after.exposure)) if result else None
    with headline:
        blocks.finding(
            agreement(before, after, result.bias_reduction) if result and after else concentration(exposure.coverage)
        )
        if result and after and verdicts.helps(result):
            blocks.text(why_less_fair(before, after), quiet=True)

    left, right = st.columns([3, 2])
    with left:
        blocks.heading(
            "From the unfairest to the fairest possible lists.",
            "Right is fairer. Arrows give each number's own direction.",
        )
        if before.ranges:
            plot(range_tracks(before, after), "ranges", "Each measure on its achievable range")
        else:
            blocks.notice("The achievable ranges are known only for lists of one length, and two or more items.")
    with right:
        blocks.heading("Lorenz curve.", "The further it sags, the less equal.")
        plot(
            lorenz_curve(exposure.coverage, result.after.coverage if result else None),
            "lorenz",
            "Lorenz curve of coverage",
        )
    blocks.heading(
        "Where the measures can mislead on this data.", f"After means {verdicts.run_label(result)}." if result else ""
    )
    blocks.notice([*catalogue_caveat(dataset), *limits_that_apply(before)])
    table = measures_table(before, after)
    blocks.heading("Original and corrected.", ADVICE)
    blocks.table(table)
    blocks.download("Download the measures", lambda: table, "measures")

    longest = original_exposure(dataset, min(max(K_VALUES[-1], before.k), longest_k(dataset)), device).lists
    ks = sorted({k for k in (*K_VALUES, before.k) if 0 < k <= longest.shape[1]})
    audit = session.audit() if with_alpha else None
    similar = (audit.pairs, audit.tolerance) if audit else None
    by_k = dataset.memo.get(
        ("by k", audit and audit.settings, *ks),
        lambda: {k: exposure_measures(longest[:, :k], dataset.n_items, similar) for k in ks},
    )
    for column, corrected in zip(st.columns(2), (False, True), strict=True):
        with column:
            blocks.heading(
                f"{'Corrected' if corrected else 'Original'} measures against k.", "For the lists as they are."
            )
            plot(
                measures_against_k(by_k, corrected=corrected),
                f"by_k_{corrected}",
                "The measures for other list lengths",
            )


def _measured(exposure: Exposure) -> Measures:
    return exposure_measures(exposure.lists, exposure.dataset.n_items)
