"""Errors that users can mend. The command line prints them as one line and exits 2."""


class HandspanError(Exception):
    """Bad input or bad settings. The message names the cause and the next step."""


class NotFoundError(HandspanError):
    """No such session or trace is stored."""


class StoreUnavailableError(HandspanError):
    """The store is busy, full or out of reach for now; the same call may work later."""
