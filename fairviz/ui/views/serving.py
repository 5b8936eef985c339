"""The part of Mitigate about taking a fix live."""

import streamlit as st

from fairviz.core.errors import InputError
from fairviz.fairness.change import Change
from fairviz.methods.result import Mitigation, require_servable
from fairviz.methods.served import as_served
from fairviz.present.words import serving
from fairviz.ui import blocks, state


def _why_not(result: Change) -> str:
    if not isinstance(result, Mitigation):
        return "These lists were made elsewhere, and come with no boosts."
    try:
        require_servable(result.before.dataset, result.maker)
    except InputError as error:
        return str(error)
    return ""


def download(result: Change) -> None:
    if isinstance(result, Mitigation) and not _why_not(result):
        help_text = "One number for each item, which gives fairer lists to any user. See “Serve it” below."
        blocks.download("Download the boosts", result.boosts, "boosts", help=help_text)


def show(result: Change) -> None:
    if (reason := _why_not(result)) or not isinstance(result, Mitigation):
        return blocks.text(reason)
    blocks.heading(
        "New lists go stale as users come and go; boosts do not.",
        "A server divides each user's scores by their spread, adds each item's boost, and takes the top k.",
    )
    if result.maker.held_out_share:
        blocks.text(serving.on_new_users(result))
        st.button("Fit on all users again", on_click=state.put, args=("holdout", None))
    else:
        blocks.notice(serving.as_served(as_served(result)))
        help_text = "Fits the boosts on half of the users, and shows what they give the other half."
        st.button("Try it on new users", on_click=state.put, args=("holdout", 0.5), help=help_text)
    st.code("fairviz apply DATA --boosts boosts.csv --out lists.csv", "sh")
