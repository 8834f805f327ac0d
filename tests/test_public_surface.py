import pytest
from typer.testing import CliRunner

from handspan_cli.main import build_app
from tests import public_surface
from tests.support.commands import handspan
from tests.support.server import JSON, request, serving

RECORDED = set(public_surface.RECORD.read_text().splitlines())


def test_nothing_public_has_gone_and_nothing_became_public_by_accident():
    present = set(public_surface.everything())
    assert sorted(RECORDED - present) == [], "users' programs rely on these"
    assert sorted(present - RECORDED) == [], "to keep these: python -m tests.public_surface"


def test_a_server_answers_every_recorded_route(tmp_path):
    routes = [line.split()[1:] for line in RECORDED if line.startswith("route ")]
    with serving(tmp_path, "--no-scoring", "--no-grpc") as server:

        def status(method, path):
            return request(
                method, server.url + path, b"{}" if method == "POST" else None, JSON
            ).status

        assert status("POST", "/api/v1/nothing") == 404
        assert [route for route in routes if status(*route) not in (200, 400)] == []


@pytest.mark.parametrize("command", [name for name in public_surface.flags_by_command() if name])
def test_each_commands_help_has_an_example(command):
    shown = CliRunner().invoke(build_app(), [command, "--help"])
    assert f"Example: handspan {command}" in " ".join(shown.stdout.split())


def test_the_version_and_completion(tmp_path):
    assert handspan("--version", cwd=tmp_path).stdout.startswith("handspan 0.")
    asking = {"_HANDSPAN_COMPLETE": "complete_bash", "COMP_WORDS": "handspan se", "COMP_CWORD": "1"}
    assert handspan(cwd=tmp_path, env=asking).stdout.split() == ["serve", "sessions"]
