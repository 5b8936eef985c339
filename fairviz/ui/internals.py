"""Every call that is not part of Streamlit's public interface. Check each before the pin on Streamlit is widened."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from streamlit import config, delta_generator, net_util, runtime
from streamlit.runtime import uploaded_file_manager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state import SessionState

DeltaGenerator: TypeAlias = delta_generator.DeltaGenerator
UploadedFile: TypeAlias = uploaded_file_manager.UploadedFile


def server() -> object:
    return runtime.get_instance()


def session_id() -> str | None:
    """None outside a page's run."""
    context = get_script_run_ctx()
    return None if context is None else context.session_id


def is_open(session: str) -> bool:
    return runtime.get_instance().is_active_session(session)


def empty_sessions(is_spent: Callable[[Any], bool]) -> int:
    """Of the sessions, open or lately closed, that run nothing now and whose state `is_spent`. Returns their number.

    Call it on the server's loop, which alone starts a run.
    """
    sessions = [info.session for info in runtime.get_instance()._session_mgr.list_sessions()]
    spent = [session for session in sessions if session._scriptrunner is None and is_spent(session.session_state)]
    for session in spent:
        # Clearing it would leave the widgets' callbacks.
        session._session_state = SessionState()
        session._fragment_storage.clear()
    return len(spent)


def release(files: Sequence[UploadedFile]) -> None:
    """Streamlit would keep their bytes until the session ends, outside the server's bounds on memory."""
    context = get_script_run_ctx()
    if context is not None:
        for file in files:
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]


def forget_polls() -> None:
    """A poll of the old page that arrives while the new one runs would be run after it, and leave the screen blank."""
    context = get_script_run_ctx()
    if context is not None:
        context.fragment_storage.clear()


def set_server_option(name: str, value: Any) -> None:
    config.set_option(name, value)


def ask_no_outside_host() -> None:
    """Streamlit would ask outside hosts for this machine's addresses whenever a foreign page tries to connect."""
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
