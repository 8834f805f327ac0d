"""The agents and tools that every framework's program builds. Standard library only."""

QUESTION = "Can we ship the billing service on Friday?"
DELEGATES = {"archivist": [], "auditor": ["archivist"], "lead": ["auditor"]}  # children first

_attempts = []


def read_ticket(ticket: str) -> str:
    """Read a ticket."""
    return f'{ticket} is open: "Rounding differs by 0.01 €" since build 5120.'


def run_suite(suite: str) -> str:
    """Run a test suite."""
    _attempts.append(suite)
    if suite == "invoices" and _attempts.count(suite) == 1:
        raise ConnectionError("runner 7 is busy")
    return f"{suite}: 214 passed, 0 failed"


TOOLS = {"lead": [], "auditor": [run_suite], "archivist": [read_ticket]}


def instructions(name):
    return f"Your role is {name}. Be exact."


def description(name):
    return f"Hands work to the {name}."
