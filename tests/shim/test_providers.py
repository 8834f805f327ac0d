import asyncio
import itertools

import anthropic
import openai
import pytest
from openai.types.responses import Response, ResponseCompletedEvent

import handspan
from handspan import Budget, Finding, FindingReport
from tests.shim.support import loads, package
from tests.support.model_server import ModelServer, Reply

ASKS = Reply("Let me look at the code.", [("grep", {"pattern": "réfresh token"})], cached_tokens=9)
CUT = Reply("The cause is in the", cut=True)
QUESTION = [{"role": "user", "content": "Why does login fail?"}]
SCHEMA = {"type": "object", "properties": {"pattern": {"type": "string"}}}


@pytest.fixture(scope="module")
def server():
    with ModelServer(lambda request: CUT if request.turn else ASKS) as server:
        yield server


class OpenAI:
    def __init__(self, server):
        self.settings = {"base_url": server.openai_url, "api_key": "none", "max_retries": 0}
        self.api = openai.OpenAI(**self.settings).chat.completions
        self.given = {
            "tools": [{"type": "function", "function": {"name": "grep", "parameters": SCHEMA}}]
        }
        self.options = {"stream_options": {"include_usage": True}}

    def async_api(self):
        return openai.AsyncOpenAI(**self.settings).chat.completions

    def next_turn(self, response):
        message = response.choices[0].message
        return [
            message,
            {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "a.py"},
        ]


class Anthropic:
    def __init__(self, server):
        self.settings = {"base_url": server.url, "api_key": "none", "max_retries": 0}
        self.api = anthropic.Anthropic(**self.settings).messages
        self.given = {"system": "Be brief.", "tools": [{"name": "grep", "input_schema": SCHEMA}]}
        self.options = {}

    def async_api(self):
        return anthropic.AsyncAnthropic(**self.settings).messages

    def next_turn(self, response):
        result = {"type": "tool_result", "tool_use_id": response.content[1].id, "content": "a.py"}
        return [
            {"role": "assistant", "content": response.content},
            {"role": "user", "content": [result]},
        ]


@pytest.fixture(scope="module", params=[OpenAI, Anthropic])
def provider(request, server):
    return request.param(server)


def request_of(provider, messages=QUESTION):
    return {"model": "m", "max_tokens": 99, "messages": messages, **provider.given}


def whole(call, provider):
    call.record(provider.api.create(**request_of(provider)))


def streamed(call, provider):
    chunks = provider.api.create(**request_of(provider), **provider.options, stream=True)
    assert len(list(call.stream(chunks))) > 5


def by_helper(call, provider):
    with provider.api.stream(**request_of(provider), **provider.options) as events:
        list(call.stream(events))


def streamed_async(call, provider):
    async def read():
        request = {**request_of(provider), **provider.options, "stream": True}
        async with await provider.async_api().create(**request) as chunks:
            return [chunk async for chunk in call.stream(chunks)]

    asyncio.run(read())


@pytest.mark.parametrize("make_request", [whole, streamed, by_helper, streamed_async])
def test_a_reply_is_recorded_as_it_was_served(make_request, provider, server, recorded):
    with handspan.agent("lead") as lead, lead.model_call("m", QUESTION, **provider.given) as call:
        make_request(call, provider)
    served, (made,) = server.served[-1], recorded.session().runs[0].model_calls
    usage = (made.usage.input_tokens, made.usage.output_tokens, made.usage.cached_tokens)
    assert usage == (served.input_tokens, served.output_tokens, 9)
    assert lead.spent.tokens == served.input_tokens + served.output_tokens
    assert (made.reply.text, made.finish_reason) == (ASKS.text, "tool_call")
    (asked,) = made.reply.requests
    assert (asked.call_id, asked.name, loads(asked.arguments)) == served.calls[0]
    assert loads(made.tools[0].text)["parameters"] == SCHEMA
    name = recorded.span("chat m").attributes["gen_ai.provider.name"]
    assert name == type(provider).__name__.lower()


def test_a_history_may_hold_the_clients_own_objects(provider, recorded):
    messages = [*QUESTION]
    with handspan.agent("lead") as lead:
        messages += provider.next_turn(provider.api.create(**request_of(provider)))
        with lead.model_call("m", messages, **provider.given) as call:
            response = call.record(provider.api.create(**request_of(provider, messages)))
        handoff = lead.hand_back(response)
    # Anthropic's client traces the first call itself, if an earlier test set a global provider.
    made = recorded.session().runs[0].model_calls[-1]
    assert [(m.role, m.text) for m in made.window[-2:]] == [
        ("assistant", ASKS.text),
        ("tool", "a.py"),
    ]
    assert made.window[-1].call_id == made.window[-2].requests[0].call_id
    assert (made.finish_reason, handoff.text, handoff.truncated) == ("length", CUT.text, True)


def test_a_stream_left_early_keeps_what_came_and_claims_no_usage(provider, recorded):
    with (
        handspan.agent("lead") as lead,
        lead.model_call("m", QUESTION) as call,
        provider.api.create(**request_of(provider), stream=True) as chunks,
    ):
        list(itertools.islice(call.stream(chunks), 3))
    (made,) = recorded.session().runs[0].model_calls
    assert (
        made.reply.text and ASKS.text.startswith(made.reply.text) and made.reply.text != ASKS.text
    )
    assert made.usage.output_tokens is None


def test_record_does_not_consume_a_stream(provider, caplog):
    with handspan.agent("lead") as lead, lead.model_call("m", QUESTION) as call:
        chunks = call.record(provider.api.create(**request_of(provider), stream=True))
        assert len(list(chunks)) > 5
    assert "call.stream" in caplog.text


@pytest.mark.parametrize("as_stream", [False, True])
def test_the_responses_api(as_stream, recorded):
    response = Response.construct(
        id="resp_1",
        object="response",
        status="completed",
        output=[
            {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": "Hm."}],
            },
            {
                "type": "function_call",
                "id": "fc",
                "call_id": "c2",
                "name": "grep",
                "arguments": "{}",
            },
        ],
        usage={
            "input_tokens": 50,
            "output_tokens": 8,
            "input_tokens_details": {"cached_tokens": 20},
        },
    )
    given = [*QUESTION, {"type": "function_call_output", "call_id": "c1", "output": "a.py"}]
    with handspan.agent("lead") as lead, lead.model_call("m", given) as call:
        event = ResponseCompletedEvent.construct(type="response.completed", response=response)
        list(call.stream([event])) if as_stream else call.record(response)
    (made,) = recorded.session().runs[0].model_calls
    assert (made.usage.input_tokens, made.usage.cached_tokens, made.finish_reason) == (
        50,
        20,
        "tool_call",
    )
    assert (made.reply.text, made.reply.requests[0].call_id) == ("Hm.", "c2")
    assert (made.window[-1].role, made.window[-1].text) == ("tool", "a.py")


def test_a_window_is_recorded_as_it_was_at_the_call(recorded):
    block = {"type": "text", "text": "first"}
    messages = [{"role": "user", "content": [block]}]
    with handspan.agent("lead") as lead:
        for text in ("second", "third"):
            with lead.model_call("m", messages):
                block["text"] = text
    calls = recorded.session().runs[0].model_calls
    assert [call.window[0].text for call in calls] == ["first", "second"]


def test_an_image_is_not_counted_as_its_base64(recorded):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 400_000}}
    with (
        handspan.agent("lead", budget=Budget(window_tokens=2000), enforce=True) as lead,
        lead.model_call("m", [{"role": "user", "content": [image]}]),
    ):
        pass
    assert (
        recorded.session().runs[0].model_calls[0].window[0].attachments[0].media_type == "image/png"
    )


def test_the_whole_call_site(server, recorded):
    client, model, messages = OpenAI(server).api, "m", QUESTION
    report = FindingReport(status="complete", findings=[Finding("x", "y")], confidence="high")
    task = package(
        "explorer",
        scope=["src/auth/"],
        context="summary",
        tools=["grep", "read_file"],
        budget=Budget(tokens=20_000, handoff_tokens=300),
        contract=FindingReport,
    )
    with handspan.agent("lead", tools=["grep", "read_file", "run_tests"], enforce=True) as lead:
        with lead.delegate(task) as explorer:
            with explorer.model_call(model, messages) as call:
                call.record(client.create(model=model, messages=messages))
            explorer.hand_back(report)
        assert lead.join().conclusive
    assert not recorded.events("handspan.refusal")
