import pytest

from interop.environments import OTEL, ROOT, environment
from interop.frameworks import REQUIREMENTS
from tests.shim.support import example_needing
from tests.support.model_server import Reply


def script(request):
    brief = request.texts("user")[-1]
    if "Find a venue" in brief:
        looks = Reply(calls=[("look_up", {"venue": "Old Mill"})])
        return "Old Mill seats 120." if request.turn else looks
    if "Judge the plan" in brief:
        return "Old Mill suits the meetup."
    steps = [("scout", "Find a venue."), ("critic", "Judge the plan.")][request.turn :]
    calls = [("task", {"subagent_type": name, "description": text}) for name, text in steps[:1]]
    return Reply(calls=calls) if calls else "Book Old Mill."


@pytest.fixture(scope="module")
def python():
    shim = ("-e", ROOT / "runtime_shim")
    return environment("deepagents-shim", *OTEL, *REQUIREMENTS["langchain"], *shim)


@pytest.mark.parametrize("instrumentor", ["openinference", "openllmetry"])
def test_declared_modes_and_budgets_are_scored(instrumentor, python, run_program, stored, tmp_path):
    example = example_needing("integrations.md", "deepagents")
    if instrumentor == "openllmetry":
        example = example.replace("openinference.", "opentelemetry.")
        example = example.replace("LangChainInstrumentor", "LangchainInstrumentor")
    (tmp_path / "example.py").write_text(example)
    run_program(python, tmp_path / "example.py", script, HANDSPAN_STRICT="1")
    (scored,), _ = stored()
    runs = {run.name: run for run in scored.session.runs}
    seen = {name: scored.session.delegation_by_child[runs[name].id] for name in ("scout", "critic")}

    assert scored.session.service == "planner"
    assert (runs["scout"].policy.context, seen["scout"].context) == ("clean", "clean")
    assert (runs["critic"].policy.context, seen["critic"].context) == ("fork", "fork")
    assert runs["lead"].policy.limits.max_depth == 1
    assert scored.scores[runs["scout"].id]["budget"].value == 0.5
    assert scored.scores[runs["critic"].id]["budget"].value == 1
    faults = [(f.rule, f.agent) for f in scored.findings if f.severity != "note"]
    assert faults == [("budget-overrun", "scout")]


@pytest.mark.parametrize("instrumentor", ["openinference", "openllmetry"])
def test_a_real_instrumentors_calls_count_once(instrumentor, python, run_program, stored):
    served = run_program(
        python, "shim_over_langchain.py", lambda _: "Hello.", instrumentor, HANDSPAN_STRICT="1"
    )
    (scored,), _ = stored()
    (lead,) = scored.session.runs
    tokens = sum(call.input_tokens + call.output_tokens for call in served)
    assert (len(served), len(lead.model_calls)) == (2, 2)
    assert lead.usage.input_tokens + lead.usage.output_tokens == tokens
    assert lead.output == f"Refused after {tokens} tokens"
