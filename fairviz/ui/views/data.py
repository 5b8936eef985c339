"""Data: what was read, your own files, and training a model."""

import re

import streamlit as st

from fairviz.core.errors import InputError
from fairviz.core.schema import ITEM_EMBEDDINGS
from fairviz.core.text import examples
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.change import Change
from fairviz.io.loading import SAMPLES
from fairviz.present.words import findings
from fairviz.ui import blocks, controls, exports, models, session, tables
from fairviz.ui.library import LIBRARY
from fairviz.ui.views import content, training, upload

FEATURES = {
    "audit": "the audit of look-alikes",
    "mitigate": "mitigation",
    "exact_scores": "the model's own scores",
    "measures": "the exposure measures",
    "accuracy": "accuracy (NDCG)",
    "compare": "new lists set against today's",
    "clicks": "merit from clicks",
    "over_time": "the log over time",
    "train": "training BPR or LightGCN",
    "train_with_graph": "training CKE, KGAT or PGPR",
}


def show() -> None:
    dataset = session.dataset()
    report = session.workspace().intake()
    lacks = report.features["audit"]
    needs_no_vectors = lacks == ITEM_EMBEDDINGS and session.likeness() and (dataset.has_lists or dataset.log)
    if needs_no_vectors:
        lacks = ""
    unused = [found[1] for note in report.notes if (found := re.match(r"(.+?) is not used\b", note))]
    status = f"It can be audited, but without {examples(unused, 3)}: see below." if unused else "It is ready to audit."
    size = f"{models.name_of_open_data()} has {findings.size(dataset)}."
    blocks.finding(size, f"An audit needs {lacks}." if lacks else status)
    if session.data_key() not in LIBRARY.public():
        _name_box()
    with st.container(key="files"):
        if LIBRARY.accepts_uploads:
            upload.tables()
    left, right = st.columns([3, 2], gap="medium")
    with left:
        blocks.heading("What was read.")
        tables.show(report.tables)
        blocks.notice([*map(str, report.notes), *filter(None, [report.reproduction_note])] or "Everything lined up.")
        ready = [FEATURES[name] for name, lack in report.features.items() if not lack]
        if ready:
            blocks.heading("Ready:", ", ".join(ready) + ".")
        missing = [f"{FEATURES[name]} (needs {lack})" for name, lack in report.features.items() if lack]
        if missing:
            blocks.heading("Not available:", "; ".join(missing) + ".")
        with st.container(horizontal=True):
            if not lacks or not report.features["measures"]:
                controls.button("See the finding", session.go_to, "measures" if lacks else "overview", type="primary")
            try:
                audit = None if lacks else session.audit()
            except InputError:
                audit = None  # The other pages explain a setting that is past a limit.
            exports.buttons(audit, _fix_to_report(audit) if audit else None)
            if dataset.item_vectors is not None and session.data_key() not in LIBRARY.public():
                training.download_vectors(dataset)
    with right:
        if LIBRARY.accepts_uploads:
            upload.show()
        else:
            blocks.notice("Uploads and training are switched off on this server.")
        blocks.heading("Or open a sample.")
        for name, sample in SAMPLES.items():
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                controls.button(name, session.use_data, name, width=100)
                blocks.text(sample.description, quiet=True)
    if LIBRARY.accepts_uploads:
        content.show(dataset)
    if LIBRARY.accepts_uploads and not report.features["train"]:
        training.show(dataset, has_graph=not report.features["train_with_graph"], is_needed=bool(lacks))


def _name_box() -> None:
    work = session.work()

    def rename(name: str) -> None:
        work.name = name.strip()

    tie = controls.Tie("name", work.name, rename)
    controls.text("Your name for this model", tie, max_chars=60, placeholder=session.dataset().name, width=320)


def _fix_to_report(audit: Audit) -> Change | None:
    """The run that the Mitigate page would show, else the last at these settings."""
    comparable = [run for run in session.work().runs if run.before.settings == audit.settings]
    return session.kept_run(audit) or next(reversed(comparable), None)
