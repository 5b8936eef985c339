"""The part of Mitigate about taking a fix live."""

import streamlit as st

from fairviz.fairness.changes.change import Change
from fairviz.methods.mitigation import Mitigation
from fairviz.present.words import serving
from fairviz.ui import blocks, session, tables


def show(result: Change) -> None:
    """The boosts are offered only beside what they give."""
    if result.why_no_boosts or not isinstance(result, Mitigation):
        return blocks.text(result.why_no_boosts)
    blocks.heading("New lists go stale as users come and go; boosts do not.", serving.HOW)
    workspace = session.workspace()
    key = result.before.settings, result.maker
    job = session.start("gain", key, lambda job: workspace.served_gain(result, job.report))
    if not job.finished.wait(0.15) or job.error:
        return session.follow(job)
    blocks.heading(serving.to_expect(job.result))
    blocks.text_table(serving.table(job.result))
    blocks.notice(serving.misses(job.result))
    tables.download("Download the boosts", result.boosts, "boosts")
    st.code("fairviz apply DATA --boosts boosts.csv --out lists.csv", "sh")
