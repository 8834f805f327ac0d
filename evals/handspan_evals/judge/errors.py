"""Why a question went unanswered."""


class JudgeError(Exception):
    """The judge gave no usable verdict, so the score that it was to inform is unknown."""


class VoidVerdictError(JudgeError):
    """The judge answered, but out of shape or with a quote that is not in the trace."""
