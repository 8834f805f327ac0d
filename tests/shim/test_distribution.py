import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.shim.support import ROOT
from tests.support.requirements import require_module

TYPED = """
from collections.abc import AsyncIterator, Iterator
from typing import assert_type

import handspan

@handspan.tool
def grep(pattern: str) -> list[str]:
    return [pattern]

@handspan.agent("helper", tools=["grep"], contract=handspan.Contract(schema=handspan.TestReport))
async def helper(question: str) -> int:
    return 1

async def main(chunks: AsyncIterator[bytes]) -> None:
    assert_type(grep("x"), list[str])
    assert_type(await helper("x"), int)
    grep(1)  # type: ignore[arg-type]
    handspan.agnet  # type: ignore[attr-defined]
    tools = handspan.ToolPolicy(allow=["grep"])
    async with handspan.agent("lead") as lead:
        with lead.delegate(handspan.TaskPackage(role="r", objective="o", tools=tools)) as child:
            with child.model_call("m", child.messages) as call:
                assert_type(call.record(1.5), float)
                assert_type(call.stream(["a"]), Iterator[str])
                assert_type(call.stream(chunks), AsyncIterator[bytes])
            assert_type(child.hand_back("x").text, str)
"""


def test_both_distributions_have_one_version_and_one_plugin():
    whole, shim = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "runtime_shim")
    )
    assert whole["version"] == shim["version"]
    group = "hermes_agent.plugins"
    assert whole["entry-points"][group] == shim["entry-points"][group]


@pytest.mark.slow
def test_the_shim_builds_alone(tmp_path):
    require_module("hatchling", "test")
    build = [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT / "runtime_shim"]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("handspan_shim-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = (ROOT / "runtime_shim").glob("handspan/**/*.py")
    expected = {path.relative_to(ROOT / "runtime_shim").as_posix() for path in sources}
    assert packed == expected | {"handspan/py.typed"}


@pytest.mark.slow
def test_the_call_site_keeps_its_types(tmp_path):
    require_module("mypy", "lint")
    (tmp_path / "typed.py").write_text(TYPED)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "typed.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
