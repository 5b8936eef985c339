"""The part of Mitigate about taking a fix live."""

import streamlit as st

from fairviz.core.errors import InputError
from fairviz.methods.result import Mitigation, require_servable
from fairviz.methods.served import as_served, holdout_share
from fairviz.present.words import serving
from fairviz.ui import blocks, state


def _why_not(result: Mitigation) -> str:
    try:
        require_servable(result.before.dataset, result.maker)
    except InputError as error:
        return str(error)
    return ""


def download(result: Mitigation) -> None:
    if not _why_not(result):
        help_text = "One number for each item, which gives fairer lists to any user. See “Serve it” below."
        blocks.download("Download the boosts", result.boosts, "boosts", help=help_text)


def show(result: Mitigation) -> None:
    if reason := _why_not(result):
        return blocks.text(reason)
    blocks.heading(
        "New lists go stale as users come and go; boosts do not.",
        "A server divides each user's scores by their spread, adds each item's boost, and takes the top k.",
    )
    if holdout_share(result.maker):
        blocks.text(serving.on_new_users(result))
        st.button("Fit on all users again", on_click=state.put, args=("holdout", None))
    else:
        key = ("served", result.before.settings, result.maker)
        blocks.notice(result.before.dataset.memo.get(key, lambda: serving.as_served(as_served(result))))
        help_text = "Fits the boosts on half of the users, and shows what they give the other half."
        st.button("Try it on new users", on_click=state.put, args=("holdout", 0.5), help=help_text)
    st.code("fairviz apply DATA --boosts boosts.csv --out lists.csv", "sh")
