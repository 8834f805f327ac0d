from handspan import conventions
from handspan_collector.assembly import assemble
from handspan_samples.scenarios import all_scenarios
from tests.shim.support import ROOT, example_needing
from tests.support.model_server import ModelServer


def test_the_example_with_a_model(recorded, monkeypatch):
    with ModelServer(["Whole", "Streamed"]) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.openai_url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        exec(example_needing("shim.md", "a model server"), {})
    calls = recorded.session().runs[0].model_calls
    assert [call.reply.text for call in calls] == ["Whole", "Streamed"]
    assert [call.usage.input_tokens for call in calls] == [s.input_tokens for s in server.served]


def test_every_name_that_the_shim_writes_is_documented():
    page = (ROOT / "docs" / "attributes.md").read_text()
    names = [value for key, value in vars(conventions).items() if key.isupper() and "." in value]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_the_share_kept_out_of_the_leads_window_is_the_measured_one():
    page, peaks = (ROOT / "docs" / "shim.md").read_text(), []
    for name in ("export-inline", "export-delegated"):
        (session,) = assemble(all_scenarios()[name].play().batch())
        peaks.append(session.runs[0].peak_window_tokens)
        total = session.usage.input_tokens + session.usage.output_tokens
        assert f"| `{name}` | {peaks[-1]:,} | {total:,} |" in page
    assert f"keeps {1 - peaks[1] / peaks[0]:.1%} of the tokens out" in page
