"""Runs Hermes Agent against a scripted model and a collector, inside a network namespace.

Hermes looks things up remotely and falls back to a hosted provider, so it never runs outside one:

    unshare -rn python -m interop.hermes_offline HERMES_PYTHON inline|background FOLDER
"""

import fcntl
import json
import socket
import struct
import sys
import time
from pathlib import Path

from interop.environments import PROGRAMS, run
from tests.support.model_server import ModelServer, Reply
from tests.support.server import serving, wait_for

TASK = "LEAD: find out why the nightly build is slow."
GOALS = {
    "quick": "QUICK: read notes.txt and say what it blames.",
    "endless": "ENDLESS: search the workspace for other causes.",
    "wordy": "WORDY: write down all that you know.",
}
BACKGROUND = "The build has been slow since the cache host moved."
QUICK_SUMMARY = "notes.txt blames the cold compiler cache."
FORCED_SUMMARY = "The search of the workspace found no other causes."
LONG_SUMMARY = "The cache is cold and the build is slow. " * 850 + "That is all."
MAX_ITERATIONS = 3

_SETTINGS = """\
model:
  provider: custom
  base_url: "{url}"
  default: scripted
  api_key: none
  context_length: 128000
plugins: {{enabled: [handspan]}}
delegation: {{max_iterations: {iterations}}}
model_catalog: {{enabled: false}}
security: {{tirith_enabled: false, allow_lazy_installs: false}}
auxiliary: {{title_generation: {{enabled: false}}}}
curator: {{enabled: false}}
agent: {{environment_probe: false}}
"""


def script(request):
    goal = request.texts("user")[0]
    if goal.startswith("LEAD"):
        if request.turn:
            return "The compiler cache is cold."
        tasks = [{"goal": goal} for goal in GOALS.values()]
        tasks[0]["context"] = BACKGROUND
        return Reply(calls=[("delegate_task", {"tasks": tasks})])
    if goal.startswith("QUICK"):
        reads = Reply(calls=[("read_file", {"path": "notes.txt"})], cached_tokens=64)
        return QUICK_SUMMARY if request.turn else reads
    if goal.startswith("WORDY"):
        return LONG_SUMMARY
    if request.turn >= MAX_ITERATIONS:
        return FORCED_SUMMARY
    return Reply(calls=[("search_files", {"pattern": "cause" + "s" * request.turn})])


def raise_loopback():
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "this must run in a network namespace of its own"
    set_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


def prepare_home(home, url):
    hermes = home / ".hermes"
    (hermes / "cache").mkdir(parents=True)
    (hermes / "config.yaml").write_text(_SETTINGS.format(url=url, iterations=MAX_ITERATIONS))
    # These look-ups have no switch, and a fresh cache spares them.
    for cache in ("models_dev_cache.json", "cache/openrouter_model_metadata.json"):
        (hermes / cache).write_text('{"x": {}}')
    checked = {"ts": time.time(), "behind": 0, "rev": None, "ver": "0.19.0"}
    (hermes / ".update_check").write_text(json.dumps(checked))
    (home / "notes.txt").write_text("The compiler cache is cold.\n")


def main(python, mode, folder):
    raise_loopback()
    home = folder / "home"
    with ModelServer(script) as model, serving(folder / "server") as collector:
        prepare_home(home, model.openai_url)
        inline = [python.with_name("hermes"), "-z", TASK, "-t", "delegation,file"]
        background = [python, PROGRAMS / "hermes_in_background.py", model.openai_url, TASK]
        run(
            inline if mode == "inline" else background,
            home,
            TMPDIR=str(home),
            OTEL_EXPORTER_OTLP_ENDPOINT=collector.url,
            HANDSPAN_STRICT="1",
        )
        collector.wait_until_scored()
        with collector.store() as store:
            unsettled = "SELECT 1 FROM sessions WHERE NOT settled"
            wait_for(lambda: not store.sql(unsettled).num_rows, "the session to settle")
    served = [
        {"goal": call.request.texts("user")[0], "tokens": [call.input_tokens, call.output_tokens]}
        for call in model.served
    ]
    (folder / "served.json").write_text(json.dumps({"db": str(collector.db), "calls": served}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
