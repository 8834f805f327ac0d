import json
import tomllib

import pytest

from handspan import Budget
from handspan_collector.errors import HandspanError
from handspan_evals.settings import Settings, default_db, load_settings, parse_settings
from handspan_evals.settings.agents import policy_for

EVERYTHING = """\
# Réglages
[limits]
max_depth = 1

[agents."*"]
budget = { tokens = 9000, seconds = 60 }
tools = { deny = ["send_*"] }

[agents."db_*"]
budget = { tokens = 5000, iterations = 9 }

[agents.db_inspector]
budget = { iterations = 6 }
tools = { allow = ["check_*"] }
contract = { schema = "FindingReport", cover = ["débit"] }

[rules]
tool-loop = { repeats = 4, severity = "error" }

[models."home-made"]
window_tokens = 8000

[gate]
fail_on = ["hidden-failure"]
min = { handoff = 0.8 }

[[waivers]]
rule = "tool-loop"
reason = "known"
expires = 2030-01-31

[retention]
days = 30
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HANDSPAN_CONFIG", raising=False)


def policy(toml, name, path=None):
    return policy_for(parse_settings(toml).agents, name, path or f"lead/{name}", delegated=True)


def test_the_most_specific_name_wins_key_by_key():
    own = policy(EVERYTHING, "db_inspector")
    assert own.budget == Budget(tokens=5000, iterations=6, seconds=60)
    assert (own.tools.allow, own.tools.deny) == (("check_*",), ("send_*",))
    assert policy(EVERYTHING, "other").budget == Budget(tokens=9000, seconds=60)


@pytest.mark.parametrize(
    ("globs", "winner"),
    [
        (["scout", "*"], "scout"),
        (["scout", "scout*"], "scout"),
        (["sco*", "s*"], "sco*"),
        (["s*", "*t"], "*t"),
        (["lead/scout", "scout"], "lead/scout"),
        (["other/scout", "*"], "*"),
    ],
)
def test_which_name_is_more_specific(globs, winner):
    toml = "".join(f'[agents."{glob}"]\nbudget.tokens = {n}\n' for n, glob in enumerate(globs))
    assert globs[policy(toml, "scout").budget.tokens] == winner


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[limts]", "limts: unknown key; did you mean limits?"),
        (
            "[agents.a]\nbudget.tokns = 1",
            "agents.a.budget.tokns: unknown key; did you mean tokens?",
        ),
        ("[agents.a]\ntokens = 1", "did you mean budget.tokens?"),
        ("max_depth = 1", "did you mean limits.max_depth?"),
        (
            '[agents."a*"]\nbudget.tokens = "8k"',
            'agents."a*".budget.tokens: expected a whole number, not text',
        ),
        ("[agents.a]\nbudget.tokens = -1", "tokens must be a whole number, 0 or more"),
        ("[agents.a]\nbudget.seconds = inf", "leave the key out for no limit"),
        ('[agents.a]\ntools.deny = "bash"', "agents.a.tools.deny: expected a list, not text"),
        ('[agents.a]\ncontext = "forked"', "unknown value 'forked'; did you mean fork?"),
        ('[agents.a]\ncontract.schema = "FindingsReport"', "did you mean FindingReport?"),
        ('[agents.a]\ncontract.schema = "gone.json"', "gone.json: No such file"),
        ("[agents.a]\ncontract.schema.type = 3", "agents.a.contract.schema: "),
        ("[agents.a.b]\nscope = []", 'as in [agents."a.b"]'),
        ("[agents.*]", 'a glob needs quotes, as in [agents."*"]'),
        ("[rules]\ntool_loop.repeats = 4", "unknown rule 'tool_loop'; did you mean tool-loop?"),
        (
            "[rules]\ntool-loop.repeat = 4",
            "rules.tool-loop.repeat: unknown key; did you mean repeats?",
        ),
        ("[rules]\ntool-loop.repeats = 1", "expected a whole number >= 2"),
        ('[rules]\ntool-loop.severity = "warn"', "did you mean warning?"),
        ('[rules]\ntool-loop.severity = "off"', "enabled = false"),
        ('[rules]\ntool-loop = "error"', "rules.tool-loop: expected a table, not text"),
        ('[gate]\nfail_on = ["hiden-failure"]', "did you mean hidden-failure?"),
        ("[gate.agents.a]\nmax_rate.toolloop = 0.1", "did you mean tool-loop?"),
        ("[gate]\nmin.handoff = 80", "gate.min.handoff: expected a number <= 1"),
        ('[[waivers]]\nrule = "tool-loop"', "waivers[1]: reason is missing"),
        ('[gate]\nplugins = ["a.py"]', "plugins goes at the top of the file"),
        ('plugins = ["gone.py"]', "gone.py: No such file"),
        ("[gate]\nfail_on = [“tool-loop”]", "use straight quotes"),
        ('plugins = ["C:\\Users\\me\\a.py"]', "forward slashes"),
        ("[limits]\nshared_tokens = 8,000", "8_000"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, toml, message):
    (tmp_path / "handspan.toml").write_text(toml, encoding="utf-8")
    with pytest.raises(HandspanError) as raised:
        load_settings(None)
    assert str(raised.value).startswith(f"{tmp_path / 'handspan.toml'}: ")
    assert message in str(raised.value)


@pytest.mark.parametrize(
    "judge",
    [
        'url = "http://127.0.0.1:1/v1"\napi_key = "hunter2"',
        'url = "http://127.0.0.1:1/v1"\napi_key_env = "sk-hunter2"',
        'url = "http://me:hunter2@127.0.0.1:1/v1"',
        'url = "http://127.0.0.1:1/v1?key=hunter2"',
    ],
)
def test_a_secret_is_refused_and_not_repeated(judge):
    with pytest.raises(HandspanError, match="api_key_env") as raised:
        parse_settings(f'[judge]\nmodel = "m"\n{judge}')
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_files_as_editors_save_them(tmp_path, encoding, newline):
    path = tmp_path / "saved.toml"
    path.write_bytes(EVERYTHING.replace("\n", newline).encode(encoding))
    assert load_settings(path).to_json() == parse_settings(EVERYTHING).to_json()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (EVERYTHING.encode("cp1252"), "line 1 is not UTF-8"),
        ("[limits]".encode("utf-16-le"), "save the file as UTF-8"),
        (b"#" * 2_000_000, "larger than"),
    ],
    ids=["cp1252", "utf-16 with no mark", "huge"],
)
def test_a_file_that_cannot_be_read_for_certain(tmp_path, content, message):
    (tmp_path / "saved.toml").write_bytes(content)
    with pytest.raises(HandspanError, match=message):
        load_settings(tmp_path / "saved.toml")


def test_the_nearest_file_and_the_store_beside_it(tmp_path, monkeypatch):
    assert load_settings(None) == Settings()
    (tmp_path / "schemas").mkdir()
    (tmp_path / "schemas/r.json").write_text('{"required": ["a"]}', encoding="utf-8-sig")
    (tmp_path / "handspan.toml").write_text("[agents.a]\ncontract.schema = 'schemas\\r.json'")
    monkeypatch.chdir(tmp_path / "schemas")
    assert load_settings(None).agents["a"].contract.schema == {"required": ["a"]}
    assert default_db() == tmp_path / ".handspan/traces.duckdb"
    (tmp_path / "other.toml").write_text("retention.days = 3")
    monkeypatch.setenv("HANDSPAN_CONFIG", str(tmp_path / "other.toml"))
    assert load_settings(None).retention.days == 3


def test_settings_survive_the_store():
    settings = parse_settings(EVERYTHING)
    again = Settings.from_json(settings.to_json())
    assert (again, again.version) == (settings, settings.version)


def test_stored_settings_with_keys_from_a_later_release():
    stored = json.loads(parse_settings(EVERYTHING).to_json()) | {"later": 1}
    assert Settings.from_json(json.dumps(stored)).retention.days == 30
    with pytest.raises(HandspanError, match="handspan eval"):
        Settings.from_json('{"limits": 3}')


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("max_depth = 1", "max_depth = 2", True),
        ("repeats = 4", "repeats = 5", True),
        ("window_tokens = 8000", "window_tokens = 9000", True),
        ("débit", "lag", True),
        ("[retention]", "[nli]\n[retention]", True),
        ("handoff = 0.8", "handoff = 0.9", False),
        ("days = 30", "days = 7", False),
        ('"known"', '"accepted"', False),
        ('repeats = 4, severity = "error"', 'severity = "error", repeats = 4', False),
    ],
)
def test_only_what_changes_scores_changes_the_version(old, new, changes):
    edited = EVERYTHING.replace(old, new)
    assert edited != EVERYTHING and tomllib.loads(edited)
    assert (parse_settings(edited).version != parse_settings(EVERYTHING).version) == changes
