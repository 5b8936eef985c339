"""Streamlit's widgets, each tied to the value that it shows. No page draws one that holds a setting by itself."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import streamlit as st

from fairviz.core.errors import InputError
from fairviz.core.options import Option
from fairviz.ui import changes
from fairviz.ui.internals import DeltaGenerator

# Each option's label, or options that are their own labels.
Options = Mapping[Any, str] | Sequence[Any]


class Tie(NamedTuple):
    """`name` tells a widget from the others on its page. `apply` gets each new answer."""

    name: str
    value: Any
    apply: Callable[[Any], None]


def remembered(name: str, default: Any) -> Tie:
    """For a choice that lasts for the session, and has no place in the link."""
    choices = st.session_state.setdefault("remembered", {})
    return Tie(name, choices.get(name, default), partial(choices.__setitem__, name))


def _tied(tie: Tie, look: Any = None) -> dict[str, Any]:
    def apply(answer: Any) -> None:
        # An emptied box fills again.
        if answer is not None:
            tie.apply(answer)

    key, callback = changes.tie(tie.name, tie.value, apply, look)
    return {"key": key, "on_change": callback}


def _labels(options: Options) -> dict[Any, str]:
    return dict(options) if isinstance(options, Mapping) else {option: str(option) for option in options}


def _among(tie: Tie, labels: Mapping[Any, str], required: bool) -> Tie:
    """A value that is no option shows as the first, or as none."""
    if tie.value in labels:
        return tie
    return tie._replace(value=next(iter(labels)) if required else None)


def select(label: str, options: Options, tie: Tie, *, required: bool = True, **more: Any) -> Any:
    labels = _labels(options)
    tie = _among(tie, labels, required)
    index = None if tie.value is None else list(labels).index(tie.value)
    st.selectbox(label, list(labels), index, labels.__getitem__, **_tied(tie, labels), **more)
    return tie.value


def segments(label: str, options: Options, tie: Tie, *, required: bool = True, pills: bool = False, **more: Any) -> Any:
    labels = _labels(options)
    tie = _among(tie, labels, required)
    widget = st.pills if pills else st.segmented_control
    tied = _tied(tie, labels)
    widget(label, list(labels), default=tie.value, format_func=labels.__getitem__, required=required, **tied, **more)
    return tie.value


def several(label: str, options: Options, tie: Tie, **more: Any) -> list[Any]:
    labels = _labels(options)
    tie = tie._replace(value=[option for option in tie.value if option in labels])
    st.multiselect(label, list(labels), tie.value, labels.__getitem__, **_tied(tie, labels), **more)
    return tie.value


def switch(label: str, tie: Tie, **more: Any) -> bool:
    st.toggle(label, tie.value, **_tied(tie), **more)
    return tie.value


def text(label: str, tie: Tie, **more: Any) -> str:
    tie = tie._replace(value=tie.value or "")
    st.text_input(label, tie.value, **_tied(tie), **more)
    return tie.value


def number(label: str, low: float | None, high: float | None, tie: Tie, **more: Any) -> None:
    st.number_input(label, low, high, tie.value, **_tied(tie, (low, high)), **more)


def optional_number(label: str, option: Option, tie: Tie, **more: Any) -> None:
    """A box of text, since Streamlit's box of numbers cannot be emptied once it has a default."""

    def apply(typed: str) -> None:
        try:
            tie.apply(option.read(typed) if typed.strip() else None)
        except InputError:
            raise InputError(f"“{label}” cannot be “{typed}”. Choose {option.allowed}, or empty it.") from None

    text(label, Tie(tie.name, "" if tie.value is None else f"{tie.value:.10g}", apply), **more)


def expander(label: str, tie: Tie) -> tuple[DeltaGenerator, str]:
    """With its key. Streamlit takes one with another default for another widget, so each state is an edition."""
    tied = _tied(tie, (label, tie.value))
    return st.expander(label, tie.value, **tied), tied["key"]


def tabs(labels: Sequence[str], tie: Tie) -> DeltaGenerator:
    """The open one."""
    every = st.tabs(labels, default=tie.value, **_tied(tie, (labels, tie.value)))
    return every[labels.index(tie.value)]


def button(
    label: str, act: Callable[..., Any], *arguments: Any, about: Any = None, name: str = "", **more: Any
) -> None:
    """`about` names what the button acts on, if a run may change that under the same label."""
    key, callback = changes.on_click(name or label, partial(act, *arguments), about)
    st.button(label, key=key, on_click=callback, **more)
