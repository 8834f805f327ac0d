import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from handspan_collector.assembly import assemble
from handspan_collector.errors import HandspanError
from handspan_evals.scoring import score_session
from handspan_evals.settings import Settings, parse_settings
from tests.evals.engine.scoring import found, lead_with, only, score, score_of, worker
from tests.support.traces import Tool, TraceBuilder, trace

HEAD = "from handspan_evals.rules import Context, Evidence, Score, rule, scorer\n"
SHOUTING = '''
@rule("shouting", help="lower your voice")
def shouting(context: Context, *, marks: int = 1):
    """The handoff shouts."""
    for run, delegation in context.handoffs():
        if delegation.produced.count("!") >= marks:
            quote = Evidence(run.id, delegation.produced)
            yield context.finding(run, "it shouts", evidence=[quote])

@scorer("brevity")
def brevity(context, run):
    return 1 / len(run.output.split()) if run.parent_id else None
'''
LOUD = lead_with(worker(output="Queue drained!"))
USE = 'plugins = ["mine.py"]\n'


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HANDSPAN_CONFIG", raising=False)
    return lambda code: (tmp_path / "mine.py").write_text(HEAD + dedent(code))


def test_a_rule_and_a_score_from_a_file(plugin):
    plugin(SHOUTING)
    scored = score(LOUD, USE + '[gate]\nfail_on = ["shouting"]')
    finding = only(scored, "shouting")
    assert (finding.tier, finding.severity, finding.help) == (
        "custom",
        "warning",
        "lower your voice",
    )
    assert score_of(scored, "brevity").value == 0.5
    assert score_of(scored, "brevity", "lead") is None
    assert not found(score(LOUD, USE + "[rules]\nshouting.marks = 2"), "shouting")
    with pytest.raises(HandspanError, match="marks: expected a whole number"):
        parse_settings(USE + '[rules]\nshouting.marks = "2"')


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("yield 1 / 0", "ZeroDivisionError: division by zero (mine.py, line 4)"),
        ("raise SystemExit(0)", "SystemExit"),
        ("yield 'a fault'", "yield context.finding"),
        ("yield context.finding(context.session.runs[0], 3)", "must be text"),
        ("yield context.finding(context.session.runs[0], 'x'); yield [][0]", "IndexError"),
        ("yield context.part(context.session.runs[1], 'x', 7)", "from 0 to 1"),
    ],
)
def test_a_rule_that_crashes_takes_nothing_with_it(plugin, body, message):
    plugin(f'@rule("broken")\ndef broken(context):\n    {body}\n{SHOUTING}')
    scored = score(LOUD, USE, may_crash=True)
    (crash,) = scored.crashes
    assert crash.name == "broken" and message in crash.message
    assert found(scored, "shouting") and not found(scored, "broken")


def test_a_crashed_rule_leaves_its_score_unknown(plugin):
    plugin('@rule("broken", part="candid")\ndef broken(context):\n    raise KeyError')
    result = score_of(score(LOUD, USE, may_crash=True), "handoff")
    assert (result.value, result.unreliable, result.reason) == (
        None,
        True,
        "the rule broken crashed",
    )


@pytest.mark.parametrize("result", ["1 / 0", "7", "float('nan')", "'good'", "Score(value=-1)"])
def test_a_scorer_that_crashes_is_unscored(plugin, result):
    plugin(f'@scorer("tone")\ndef tone(context, run):\n    return {result}')
    scored = score(LOUD, USE, may_crash=True)
    assert [crash.name for crash in scored.crashes] == ["tone"]
    assert (score_of(scored, "tone").value, score_of(scored, "tone").unreliable) == (None, True)


def test_what_a_plugin_prints_stays_out_of_the_data(plugin, capsys):
    plugin('print("loading")\n@scorer("tone")\ndef tone(context, run):\n    print("scoring")')
    score(LOUD, USE)
    printed = capsys.readouterr()
    assert printed.out == "" and "loading" in printed.err and "scoring" in printed.err


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import no_such_module", r"ModuleNotFoundError.*line 2"),
        ("def (", "SyntaxError"),
        ("x = 1", "no function marked"),
        ("@rule\ndef f(context): pass", "give it a name"),
        ("@rule('My Rule')\ndef f(context): pass", "lower-case words"),
        ("@rule('tool-loop')\ndef f(context): pass", "the name tool-loop is taken"),
        ("@scorer('handoff')\ndef f(context, run): pass", "built-in score"),
        ("@rule('a', after=('a',))\ndef f(context): pass", "wait for each other"),
    ],
)
def test_a_file_that_does_not_load_is_bad_settings(plugin, code, message):
    plugin(code)
    with pytest.raises(HandspanError, match=f"mine.py did not load: .*{message}"):
        parse_settings(USE)


def test_editing_a_file_changes_the_version(plugin):
    plugin(SHOUTING)
    before = parse_settings(USE).version
    plugin(SHOUTING.replace("1 /", "0 /"))
    assert parse_settings(USE).version != before


def test_stored_settings_run_a_file_only_if_a_local_file_names_it(plugin, tmp_path):
    plugin(f"open('ran', 'w').close()\n{SHOUTING}")
    mine = parse_settings(USE + "[rules]\nshouting.marks = 1")
    (tmp_path / "ran").unlink()
    (session,) = assemble(trace(LOUD))

    theirs = Settings.from_json(mine.to_json())
    scored = score_session(session, theirs)
    assert not (tmp_path / "ran").exists()
    assert [crash.name for crash in scored.crashes] == [str(tmp_path / "mine.py")]
    assert (theirs.version, theirs.to_json()) == (mine.version, mine.to_json())

    (tmp_path / "handspan.toml").write_text(USE)
    assert found(score_session(session, Settings.from_json(mine.to_json())), "shouting")


def test_a_colleagues_copy_of_the_same_file_stands_in(plugin, tmp_path):
    plugin(SHOUTING)
    stored = parse_settings(USE).to_json()
    (tmp_path / "copy").mkdir()
    (tmp_path / "mine.py").rename(tmp_path / "copy/mine.py")
    local = parse_settings(USE, tmp_path / "copy")
    assert Settings.from_json(stored, local=local).plugins == local.plugins


def test_a_model_that_does_not_load_is_reported_once(monkeypatch):
    def load(name):
        raise HandspanError(f"no model {name}")

    monkeypatch.setattr("handspan_evals.nli.load", load)
    scored = score(LOUD, 'nli.model = "absent"', may_crash=True)
    assert [(crash.name, crash.message) for crash in scored.crashes] == [("nli", "no model absent")]
    assert score_of(scored, "handoff").unreliable


def test_the_example_in_the_docs(plugin, tmp_path):
    page = (Path(__file__).parents[3] / "docs/settings.md").read_text("utf-8")
    section = page.partition("## Your own rules")[2]
    toml, code = (
        re.search(f"```{kind}\n(.*?)```", section, re.S)[1] for kind in ("toml", "python")
    )
    (tmp_path / "house_rules.py").write_text(code)
    scored = score(lead_with(worker(*[Tool("web_search", {"q": n}) for n in range(4)])), toml)
    assert only(scored, "search-spree").message == "worker searched the web 4 times"
    assert score_of(scored, "brevity").value == 1


def test_a_stored_model_name_is_not_fetched(plugin):
    stored = Settings.from_json(parse_settings('nli.model = "some/model"').to_json())
    assert stored.nli is None
    assert [c.name for c in score_session(assemble(trace(LOUD))[0], stored).crashes] == ["nli"]


def test_entry_points(tmp_path):
    (tmp_path / "house_rules.py").write_text(HEAD + SHOUTING)
    (tmp_path / "house-1.0.dist-info").mkdir()
    (tmp_path / "house-1.0.dist-info/METADATA").write_text("Name: house\nVersion: 1.0\n")
    points = "[handspan.rules]\ngood = house_rules\nbad = no_such_module\n"
    (tmp_path / "house-1.0.dist-info/entry_points.txt").write_text(points)
    program = (
        "from handspan_evals.settings import Settings; s = Settings(); "
        "print('shouting' in s.enabled_rules, *s.catalog.scorers, "
        "s.catalog.crashes[0].name, s.version)"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.startswith("True brevity bad (house 1.0) ")
    assert Settings().version not in printed


def evaluated(*results):
    builder = TraceBuilder()
    child = builder.agent("worker", builder.tool("delegate", builder.agent("lead")))
    call = builder.chat(child)
    for name, value in results:
        key = "label" if isinstance(value, str) else "value"
        attributes = {"gen_ai.evaluation.name": name, f"gen_ai.evaluation.score.{key}": value}
        builder.log(call, "gen_ai.evaluation.result", attributes)
    return score(builder)


def test_imported_scores():
    scored = evaluated(
        ("tone", 0.5), ("tone", 1.0), ("safe", "fail"), ("stars", 4.0), ("mood", "glum")
    )
    values = {name: score_of(scored, name).value for name in ("tone", "safe", "stars", "mood")}
    assert values == {"tone": 0.75, "safe": 0, "stars": None, "mood": None}
    assert score_of(scored, "stars").reason == "it gives 4, not a number from 0 to 1"


def test_a_trace_cannot_write_a_built_in_score():
    scored = evaluated(("handoff", 1.0))
    assert (score_of(scored, "handoff").value, score_of(scored, "imported.handoff").value) == (
        None,
        1,
    )
