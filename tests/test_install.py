"""Each way to install, in an empty environment outside the checkout."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.browser import chromium, find_chromium, watch
from tests.support.requirements import require
from tests.support.server import clean_environment, wait_for

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=clean_environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def built_wheel(folder):
    """By way of the source distribution, as a release is built."""
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT, cwd=folder)
    (wheel,) = (folder / "dist").glob("*.whl")
    return wheel


def git_url(_):
    require((ROOT / ".git").exists(), "needs a git checkout")
    return f"git+{ROOT.as_uri()}"


@contextmanager
def demo(handspan, folder):
    log = folder / "demo.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [handspan, "demo", "--no-browser", "--ui-port", "0"],
            cwd=folder,
            env=clean_environment(PYTHONPATH=str(folder)),
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        wait_for(
            lambda: "/replay" in log.read_text() or process.poll() is not None, "the demo", 300
        )
        assert process.poll() is None, log.read_text()
        yield re.search(r"http\S+/replay\S+", log.read_text())[0]
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60) == 0


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_the_demo_runs_beside_the_users_own_packages(source, tmp_path):
    require(find_chromium(), "needs Chromium on PATH")
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    python, handspan = tmp_path / "env/bin/python", tmp_path / "env/bin/handspan"
    install = ["pip", "--python", python, "install", "--quiet", "--no-compile", source(tmp_path)]
    run(sys.executable, "-m", *install, cwd=tmp_path)
    project = tmp_path / "project"
    for name in ("evals", "collector", "dashboard", "cli"):
        (project / name).mkdir(parents=True)
        (project / name / "__init__.py").write_text("raise SystemExit('the wrong package')")

    with demo(handspan, project) as url, chromium() as browser:
        page = browser.new_page()
        faults = watch(page)
        page.goto(url)
        page.get_by_text("hidden-failure").first.wait_for(timeout=120_000)
        page.get_by_text("ledger_auditor").first.wait_for()
        assert faults == []

    samples = run(
        python, "-c", "import handspan_samples as s; print(s.TRACES)", cwd=project
    ).strip()
    assert Path(samples).is_relative_to(tmp_path)
    assert json.loads(run(handspan, "show", samples, "--json", cwd=project))["sessions"]
    run(handspan, "import", samples, cwd=project)
    run(handspan, "report", "--week", "2026-03-02", "-o", "review.html", cwd=project)
    assert "ledger_auditor" in (project / "review.html").read_text()
