"""`handspan gate -- COMMAND` on real programs that know nothing of Handspan."""

import json
import shutil
import sys

from interop import scenario
from interop.environments import PROGRAMS, run
from interop.frameworks import SETUPS, python_with
from interop.test_javascript_exporter import TRANSPORTS, node_modules
from tests.support.model_server import ModelServer
from tests.support.requirements import require

GATE = [sys.executable, "-m", "handspan_cli", "gate", "--json", "--"]


def pytest_generate_tests(metafunc):
    if "setup" in metafunc.fixturenames:
        everything = metafunc.config.getoption("--all-frameworks")
        chosen = [s for s in SETUPS if s.environment == "pydantic-ai" or everything]
        metafunc.parametrize("setup", chosen, ids=str)


def test_every_handoff_of_a_framework_is_scored(setup, tmp_path):
    (tmp_path / "handspan.toml").write_text("gate.fail_on = []\ngate.min_scored.handoff = 1")
    program = [python_with(setup.environment), PROGRAMS / setup.program, *setup.arguments]
    with ModelServer(scenario.nested_script()) as model:
        keys = {"OPENAI_BASE_URL": model.openai_url, "OPENAI_API_KEY": "none"}
        verdict = json.loads(run([*GATE, *program], tmp_path, **keys).stdout)
    assert verdict["scores"]["handoff"]["scored"] == verdict["delegations"] == 4


def test_one_address_takes_every_javascript_exporter(tmp_path):
    require(shutil.which("npm"), "needs Node.js and npm")
    script = 'node "$0" "$OTEL_EXPORTER_OTLP_ENDPOINT" "$OTEL_EXPORTER_OTLP_ENDPOINT"'
    program = ["sh", "-c", script, PROGRAMS / "send_spans.cjs"]
    done = run([*GATE, *program], tmp_path, NODE_PATH=str(node_modules()))
    assert json.loads(done.stdout)["delegations"] == len(TRANSPORTS)
