"""Sample traces, and the scripted agents that make them through the real shim.

No model ran: the replies, the token counts and the times all come from the scripts.
"""

from pathlib import Path

TRACES = Path(__file__).parent / "traces"
FEATURED = "refund-failed"  # the session that the demo opens on
