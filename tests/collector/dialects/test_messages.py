"""Every provider's form of one conversation reads the same."""

import base64
import json

import pytest

from handspan_collector.dialects import Content
from handspan_collector.model.messages import Attachment, ToolRequest

CITY = {"city": "Oslo"}
ASK, TOLD = "Is it cold?", "-3 °C"


def langchain(kind, **fields):
    return {"lc": 1, "type": "constructor", "kwargs": {"type": kind, **fields}}


FORMS = {
    "genai": [
        {"role": "user", "parts": [{"type": "text", "content": ASK}]},
        {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": "c", "name": "weather", "arguments": CITY}],
        },
        {"role": "user", "parts": [{"type": "tool_call_response", "id": "c", "result": TOLD}]},
    ],
    "openai chat": [
        {"role": "user", "content": ASK},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [
                {"id": "c", "function": {"name": "weather", "arguments": json.dumps(CITY)}}
            ],
        },
        {"role": "tool", "tool_call_id": "c", "content": TOLD},
    ],
    "openai responses": [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": ASK}]},
        {"type": "function_call", "id": "x", "call_id": "c", "name": "weather", "arguments": CITY},
        {"type": "function_call_output", "call_id": "c", "output": TOLD},
    ],
    "anthropic": [
        {"role": "user", "content": [{"type": "text", "text": ASK}]},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "I should look."},
                {"type": "tool_use", "id": "c", "name": "weather", "input": CITY},
            ],
        },
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "c",
                    "content": [{"type": "text", "text": TOLD}],
                }
            ],
        },
    ],
    "gemini": [
        {"role": "user", "parts": [{"text": ASK}]},
        {
            "role": "model",
            "parts": [{"functionCall": {"id": "c", "name": "weather", "args": CITY}}],
        },
        {
            "role": "user",
            "parts": [{"function_response": {"id": "c", "response": {"result": TOLD}}}],
        },
    ],
    "bedrock": [
        {"role": "user", "content": [{"text": ASK}]},
        {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": "c", "name": "weather", "input": CITY}}],
        },
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": TOLD}]}}],
        },
    ],
    "langchain": [
        ["human", ASK],
        langchain("ai", content="", tool_calls=[{"name": "weather", "args": CITY, "id": "c"}]),
        {"type": "tool", "data": {"content": TOLD, "tool_call_id": "c", "id": "other"}},
    ],
    "vercel": [
        {"role": "user", "content": ASK},
        {
            "role": "assistant",
            "content": [
                {"type": "tool-call", "toolCallId": "c", "toolName": "weather", "input": CITY}
            ],
        },
        {
            "role": "tool",
            "content": [
                {
                    "type": "tool-result",
                    "toolCallId": "c",
                    "output": {"type": "text", "value": TOLD},
                }
            ],
        },
    ],
}


@pytest.mark.parametrize("encode", [json.dumps, list], ids=["text", "structured"])
@pytest.mark.parametrize("form", FORMS)
def test_forms(form, encode):
    messages = Content().messages(encode(FORMS[form]))
    assert [(m.role, m.text, m.requests, m.call_id) for m in messages] == [
        ("user", ASK, (), None),
        ("assistant", "", (ToolRequest("weather", '{"city":"Oslo"}', "c"),), None),
        ("tool", TOLD, (), "c"),
    ]
    assert [m.key for m in messages] == [m.key for m in Content().messages(FORMS["genai"])]


def test_packed_results_are_a_message_each_and_keep_their_errors():
    results = [
        {"type": "tool_result", "tool_use_id": "a", "content": "ok"},
        {"type": "tool_result", "tool_use_id": "b", "content": "no", "is_error": True},
        {"type": "text", "text": "Go on."},
    ]
    messages = Content().messages([{"role": "user", "content": results}])
    assert [(m.role, m.text, m.is_error) for m in messages] == [
        ("tool", "ok", False),
        ("tool", "no", True),
        ("user", "Go on.", False),
    ]


DATA = base64.b64encode(bytes(3000)).decode()


@pytest.mark.parametrize(
    "part",
    [
        {"type": "blob", "modality": "image", "mime_type": "image/png", "content": DATA},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{DATA}"}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": DATA}},
        {"inline_data": {"mime_type": "image/png", "data": DATA}},
        {"type": "text", "text": f"data:image/png;base64,{DATA}"},
    ],
)
def test_an_image_becomes_a_placeholder_with_its_size(part):
    (message,) = Content().messages([{"role": "user", "content": [part]}])
    assert message.attachments == (Attachment("image/png", 3000),)
    assert len(message.text) < 20


@pytest.mark.parametrize(
    "value",
    [
        *(None, "", "[]", "[{"),
        [{"role": "user", "content": "<elided>"}],
        [{"role": "user", "parts": [{"type": "text"}]}],
        [*FORMS["genai"][:2], {"role": "tool", "content": "__REDACTED__"}],
        [*FORMS["genai"][:2], {"role": "tool", "parts": [{"type": "tool_call_response"}]}],
    ],
)
def test_no_content_is_none(value):
    assert Content().messages(value) is None


def test_tool_definitions_in_each_form():
    given = [
        {"type": "function", "function": {"name": "a"}},
        json.dumps({"name": "b", "inputSchema": {}}),
        {"function_declarations": [{"name": "c"}, {"name": "d"}]},
    ]
    assert [tool.name for tool in Content().tools(given)] == ["a", "b", "c", "d"]
