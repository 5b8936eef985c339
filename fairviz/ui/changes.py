"""What the user did, delivered in order, with nothing lost and nothing made up.

The browser sends every widget's value with every request, so a value that the server wrote into a widget cannot be told
from one that the user chose. The server therefore never writes into a widget. To show another value it draws a new
edition of it, under a new key. Any change in an edition is then the user's own.

Streamlit abandons a callback if the browser asks for another run meanwhile. So callbacks only note what has arrived,
and each run begins by catching up.
"""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

import streamlit as st

from fairviz.core.errors import InputError

# The browser may still show an edition that the server has replaced, and the user may act on it.
EDITIONS_KEPT = 4


@dataclass
class _Edition:
    key: str
    # All that the widget shows besides its value.
    look: Any
    # What the browser last said that it holds.
    value: Any
    apply: Callable[..., None]
    is_button: bool = False
    # Its state also changes when it is first drawn, which is no act of the user's.
    is_component: bool = False


@dataclass
class _Inbox:
    page: str = ""
    editions: dict[tuple[str, str], deque[_Edition]] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=count)
    arrivals: list[str] = field(default_factory=list)
    clicks: list[Callable[[], None]] = field(default_factory=list)
    # When the last event that was applied had been sent, by component.
    events_applied: dict[str, float] = field(default_factory=dict)
    n_changes: int = 0
    # A run that is told to stop may overlap the next one.
    lock: threading.Lock = field(default_factory=threading.Lock)


def _inbox() -> _Inbox:
    if "inbox" not in st.session_state:
        st.session_state["inbox"] = _Inbox()
    return st.session_state["inbox"]


def enter(page: str) -> None:
    """The widgets from here on are this page's own. Streamlit keeps those of two pages apart, even under one key."""
    _inbox().page = page


def _edition(name: str, look: Any, value: Any, apply: Callable[..., None], is_button: bool = False) -> _Edition:
    inbox = _inbox()
    editions = inbox.editions.setdefault((inbox.page, name), deque(maxlen=EDITIONS_KEPT))
    is_current = bool(editions) and editions[-1].look == look and editions[-1].value == value
    if is_current:
        editions[-1].apply = apply
    else:
        editions.append(_Edition(f"{name}-{next(inbox.numbers)}", look, value, apply, is_button))
    return editions[-1]


def tie(name: str, value: Any, apply: Callable[[Any], None], look: Any = None) -> tuple[str, Callable[[], None]]:
    """The key and the callback of a widget that has `value` as its default, and hands each new answer to `apply`."""
    key = _edition(name, look, value, apply).key
    return key, partial(_inbox().arrivals.append, key)


def on_click(name: str, act: Callable[..., None], about: Any = None) -> tuple[str, Callable[..., None]]:
    """The key and the callback of a button. It acts on what it was `about` when it was clicked, after any typing."""
    inbox = _inbox()
    key = _edition(name, about, None, act, is_button=True).key
    # Streamlit keeps every callback for the whole session, so this one holds no action, which may hold an audit.
    return key, partial(_note_click, inbox, key)


def _note_click(inbox: _Inbox, key: str, *details: Any) -> None:
    for edition in _all_editions(inbox):
        if edition.key == key:
            inbox.clicks.append(partial(edition.apply, *details))


def on_event(key: str, apply: Callable[[dict[str, Any]], None]) -> tuple[float | None, Callable[[], None]]:
    """For a component that keeps its last `event`: when the last one that was applied was sent, and its callback.

    The browser repeats a component's state after a change of page, so each event has a time, and is applied once.
    """
    inbox = _inbox()

    def once(state: dict[str, Any]) -> None:
        event = state.get("event")
        if event and event["sent"] > inbox.events_applied.get(key, 0):
            inbox.n_changes += 1
            apply(event)
            inbox.events_applied[key] = event["sent"]

    editions = inbox.editions.setdefault(("", key), deque([_Edition(key, None, None, once, is_component=True)]))
    editions[-1].apply = once
    return inbox.events_applied.get(key), partial(inbox.arrivals.append, key)


def _all_editions(inbox: _Inbox) -> list[_Edition]:
    return [edition for editions in list(inbox.editions.values()) for edition in list(editions)]


def _changed(inbox: _Inbox) -> list[tuple[_Edition, Any]]:
    """With their new values, in the order of their arrival."""
    widgets = [edition for edition in _all_editions(inbox) if not edition.is_button]
    answers = [(edition, st.session_state.get(edition.key, edition.value)) for edition in widgets]
    changed = [(edition, answer) for edition, answer in answers if answer != edition.value]
    places = {key: place for place, key in enumerate(inbox.arrivals)}
    return sorted(changed, key=lambda change: places.get(change[0].key, -1))


def are_waiting() -> bool:
    """For a part of the page that runs by itself, and so may be the run that a click arrives with."""
    inbox = _inbox()
    return bool(inbox.clicks or _changed(inbox))


def n_changes() -> int:
    """How many values the user has changed. What was drawn at a lower count is out of date."""
    return _inbox().n_changes


def deliver(refused: Callable[[str], None]) -> None:
    """A run may be stopped anywhere in here. The next one repeats the step that was under way."""
    inbox = _inbox()
    with inbox.lock:
        for edition, answer in _changed(inbox):
            if not edition.is_component:
                inbox.n_changes += 1
            _attempt(partial(edition.apply, answer), refused)
            edition.value = answer
        inbox.arrivals.clear()
        while inbox.clicks:
            _attempt(inbox.clicks[0], refused)
            inbox.clicks.pop(0)


def _attempt(step: Callable[[], None], refused: Callable[[str], None]) -> None:
    """A step that fails is over, or every later run would meet it again."""
    try:
        step()
    except InputError as error:
        refused(str(error))
    except Exception:
        logging.getLogger(__name__).exception("A change failed")
        refused("That failed unexpectedly. The server's log has the details.")
