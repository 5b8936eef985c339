"""The two ways a call ends early on purpose."""


class InputError(ValueError):
    """Bad data or settings. The message names the place and the remedy, and is shown as it is."""


class Cancelled(Exception):
    """Raise this from a progress callback to stop the work that called it."""
