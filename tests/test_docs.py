"""The docs' examples run, their links lead somewhere, and they leave nothing out."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from handspan_evals.settings import parse_settings
from tests import public_surface
from tests.support.server import clean_environment

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
EVERYTHING = "\n".join(page.read_text() for page in PAGES)


def examples(page, language):
    """A block that is marked `<!-- needs: … -->` has a test of its own."""
    pattern = rf"(<!-- needs:.*-->\s*)?^```{language}\n((?s:.*?))^```"
    return [code for needs, code in re.findall(pattern, page.read_text(), re.M) if not needs]


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if examples(page, language)]


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(examples(page, "python")))
    # Whatever an example records stays in this folder, and nothing is sent to a usual port.
    env = clean_environment(
        HANDSPAN_SPOOL=str(tmp_path / "spool"),
        HANDSPAN_STRICT="1",
        OTEL_EXPORTER_OTLP_ENDPOINT="http://127.0.0.1:0",
    )
    done = subprocess.run(
        [sys.executable, "example.py"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", pages_with("toml"))
def test_toml_examples_are_valid_settings(page, tmp_path):
    for text in examples(page, "toml"):
        assert parse_settings(text, tmp_path).to_json() != "{}"


def test_commands_in_the_docs_use_real_flags():
    flags = public_surface.flags_by_command()
    used = re.findall(r"handspan (\w+)((?: (?!-- )[^\s`|#;&]+)*)", EVERYTHING)
    checked = [(c, f) for c, rest in used if c in flags for f in re.findall(r" (--[a-z-]+)", rest)]
    assert len(checked) > 20
    assert [(c, f) for c, f in checked if f not in {*flags[c], "--help"}] == []


def test_every_command_flag_setting_and_variable_is_documented():
    flags = public_surface.flags_by_command()
    wanted = {f"handspan {command}" for command in flags if command}
    wanted |= {flag for own in flags.values() for flag in own if flag.startswith("--")}
    wanted |= {key.rpartition(".")[2] for key in public_surface.settings()}
    wanted |= set(public_surface.variables())
    missing = [w for w in wanted if not re.search(rf"(?<![\w-]){w}(?![\w-])", EVERYTHING)]
    assert sorted(missing) == []


def test_links_lead_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}

    broken = []
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
            path, _, anchor = target.partition("#")
            file = page.parent / path if path else page
            if not file.exists() or (anchor and anchor not in anchors(file)):
                broken.append(f"{page.name}: {target}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
