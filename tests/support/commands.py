"""Run the `handspan` command as a user would."""

import subprocess
import sys

from tests.support.server import clean_environment


def handspan(*arguments, cwd, status=0, stdin=None, env=None):
    done = subprocess.run(
        [sys.executable, "-m", "handspan_cli", *map(str, arguments)],
        cwd=cwd,
        env=clean_environment(**(env or {})),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert "Traceback (most recent" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done
