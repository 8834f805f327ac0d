"""crowded-window, irrelevant-context, context-mismatch and lost-instructions."""

import pytest

from handspan_samples.kit import Stage
from tests.evals.engine.scoring import found, lead_with, only, score, worker
from tests.support.traces import Tool, TraceBuilder, answer, ask, say

LIMIT = '[models."gpt-4o-mini"]\nwindow_tokens = 1000'


def listing(topic, lines=300):
    return "\n".join(f"{topic} entry {number} is in stock" for number in range(lines))


@pytest.mark.parametrize(("tokens", "crowded"), [(899, False), (900, True), (1500, False)])
def test_a_nearly_full_window(tokens, crowded):
    scored = score(lead_with(worker(tokens=(tokens, 5))), LIMIT)
    assert [f.subject for f in found(scored, "crowded-window")] == ["full"] * crowded


@pytest.mark.parametrize(
    ("steps", "crowded"),
    [
        ([Tool("search", {"q": n}, listing("bolt")) for n in range(4)], True),
        ([Tool("read", {"path": "a.csv"}, listing(f"draft{n}")) for n in range(4)], True),
        ([Tool("read", {"path": f"{n}.csv"}, listing(f"draft{n}")) for n in range(4)], False),
        ([Tool("next_page", {}, listing(f"page{n}")) for n in range(4)], False),
        ([Tool("search", {"q": n}, listing("bolt", 10)) for n in range(4)], False),
    ],
)
def test_a_window_of_old_copies(steps, crowded):
    scored = score(lead_with(worker(*steps)))
    assert [f.subject for f in found(scored, "crowded-window")] == ["stale"] * crowded


def test_tool_definitions_that_are_never_used():
    tools = [
        {"type": "function", "name": n, "description": "word " * 900} for n in ("peek", "purge")
    ]
    idle = worker(Tool("peek"), tools=tools, tokens=(2350, 5))
    toml = "[rules]\nirrelevant-context.share = 0.4"
    finding = only(score(lead_with(idle, idle), toml), "irrelevant-context")
    assert (finding.severity, finding.evidence[0].quote) == ("note", "purge")
    uses_both = worker(Tool("purge"), tools=tools, tokens=(2350, 5))
    assert not found(score(lead_with(idle, uses_both), toml), "irrelevant-context")


def delegation(objective="Count the bolts in stock.", *, edit=None, **package):
    stage = Stage("window")
    with stage.lead("lead", "Help me.") as lead:
        lead.tool("read", listing("bolt"))
        with lead.delegate("worker", objective, **package) as child:
            if edit:
                edit(child.messages, lead.messages)
            child.answer("Rain is forecast.")
        lead.answer("Done.")
    return score(stage)


def test_inherited_history_unrelated_to_the_brief():
    finding = only(delegation("Find tomorrow's weather.", context="fork"), "irrelevant-context")
    assert finding.subject == "inherited history"
    assert not found(delegation(context="fork"), "irrelevant-context")


def leak(own, parents):
    own[1:1] = parents[1:-1]


def keep_only_the_brief(own, parents):
    own[:] = [say_plainly("Count the bolts in stock.")]


def say_plainly(text):
    return {"role": "user", "content": text}


@pytest.mark.parametrize(
    ("context", "edit"),
    [
        ("clean", leak),
        ("summary", leak),
        ("fork", keep_only_the_brief),
        ("summary", keep_only_the_brief),
    ],
)
def test_a_window_that_belies_its_mode(context, edit):
    summary = "The supplier list was read earlier and looked complete."
    finding = only(delegation(context=context, summary=summary, edit=edit), "context-mismatch")
    assert finding.subject == context


@pytest.mark.parametrize("context", ["clean", "summary", "fork", "shared"])
def test_each_mode_as_the_shim_builds_it(context):
    assert not found(delegation(context=context, summary="The list was read."), "context-mismatch")


def test_examples_in_a_prompt_are_no_history():
    examples = [say("user", "Drain queue A."), say("assistant", "Queue A is drained.")]
    scored = score(lead_with(worker(inherited=examples)), '[agents.worker]\ncontext = "clean"')
    assert not found(scored, "context-mismatch")


SYSTEM = say("system", "You are a careful archivist.")
BRIEF = say("user", "Archive the closed tickets from March. Never touch anything under legal hold.")
TURN = [ask(("1", "list", {})), answer("1", "T-1, T-2")]


def windows(*later, last_tokens=(10, 2)):
    builder = TraceBuilder()
    run = builder.agent("worker")
    builder.chat(run, [SYSTEM, BRIEF], TURN[0])
    for window in later:
        builder.chat(run, window, say("assistant", "Moved them."), last_tokens)
    return score(builder)


@pytest.mark.parametrize(
    ("window", "lost"),
    [
        ([BRIEF, *TURN], "system prompt"),
        ([SYSTEM, *TURN], "brief"),
        (TURN, "system prompt, brief"),
        ([SYSTEM, say("user", "Summary: you are archiving March's closed tickets.")], "constraint"),
    ],
)
def test_lost_instructions(window, lost):
    finding = only(windows([SYSTEM, BRIEF, *TURN], window, window), "lost-instructions")
    assert finding.subject == lost
    assert finding.message.endswith("from call 3 on")


@pytest.mark.parametrize(
    "later",
    [
        [[SYSTEM, BRIEF, say("user", "Earlier turns were removed.")]],
        [[say("system", "It is now Tuesday."), BRIEF, *TURN]],
        [
            [
                SYSTEM,
                say("user", "So far: archiving closed March tickets, except those on legal hold."),
            ]
        ],
        [TURN, [SYSTEM, BRIEF, *TURN]],
        [[SYSTEM, BRIEF, *TURN], [say("user", "Write a title for this chat.")]],
    ],
)
def test_instructions_that_were_kept(later):
    assert not found(windows(*later), "lost-instructions")


def test_history_that_the_provider_keeps():
    assert not found(windows([SYSTEM, TURN[1]], last_tokens=(900, 2)), "lost-instructions")
