import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from handspan_cli.main import build_app

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "docs/examples/github-gate.yml"


def test_actionlint_accepts_the_workflows():
    if not shutil.which("actionlint"):
        pytest.skip("needs actionlint on PATH")
    files = [EXAMPLE, *(ROOT / ".github/workflows").glob("*.yml")]
    done = subprocess.run(["actionlint", *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_github_and_gitlab_examples_use_real_options():
    steps = yaml.safe_load(EXAMPLE.read_text())["jobs"]["gate"]["steps"]
    (snippet,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/gate.md").read_text(), re.DOTALL)
    lines = [*(step.get("run", "") for step in steps), *yaml.safe_load(snippet)["gate"]["script"]]
    calls = [shlex.split(line)[2:] for line in lines if line.startswith("handspan gate")]
    gate = get_command(build_app()).commands["gate"]
    parsed = [list(gate.make_context("gate", call).params["arguments"]) for call in calls]
    assert parsed == [["pytest", "tests/agents"]] * 2
