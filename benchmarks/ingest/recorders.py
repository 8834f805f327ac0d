"""How each dialect records an agent's conversation, as encoded span attributes."""

from functools import cache
from typing import NamedTuple

import msgspec

from benchmarks.ingest.prose import Prose
from benchmarks.ingest.wire import attributes

MODEL = "gpt-4o"


class Call(NamedTuple):
    id: str
    tool: str
    arguments: dict


def _json(value):
    return msgspec.json.encode(value).decode()


@cache
def _definition(tool):
    prose = Prose(list(tool.encode()))
    fields = {name: {"type": "string", "description": prose.take(50)} for name in ("query", "area")}
    parameters = {"type": "object", "properties": fields, "required": ["query"]}
    return {"name": tool, "description": prose.take(140), "parameters": parameters}


class Recorder:
    """One agent's conversation so far. A light one records no content."""

    def __init__(self, tools, light):
        self.tools, self.light = tools, light
        self._tokens = 150 * len(tools)

    def hear(self, role, text, call=None):
        """Add a message; return its tokens."""
        tokens = 4 + len(text) // 4
        self._tokens += tokens
        if not self.light:
            self._remember(role, text, call)
        return tokens

    def model_call(self, text, call):
        """The span of a call that is given all that was heard, and replies with this."""
        content, given = b"" if self.light else self._content(text, call), self._tokens
        return self._usage(given, self.hear("assistant", text, call)) + content


class GenAI(Recorder):
    """The GenAI conventions: the whole history is one JSON string."""

    def __init__(self, tools, light):
        super().__init__(tools, light)
        self._history = []

    def agent_run(self, name, task, answer):
        values = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
        if not self.light:
            values["gen_ai.input.messages"] = _json([self._message("user", task, None)])
            values["gen_ai.output.messages"] = self._reply(answer, None)
        return attributes(values)

    def tool_call(self, call, result):
        values = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.tool,
            "gen_ai.tool.call.id": call.id,
        }
        if not self.light:
            values["gen_ai.tool.call.arguments"] = _json(call.arguments)
            values["gen_ai.tool.call.result"] = result
        return attributes(values)

    def _usage(self, given, made):
        usage = {"gen_ai.usage.input_tokens": given, "gen_ai.usage.output_tokens": made}
        return _GENAI_CHAT + attributes(usage)

    def _content(self, text, call):
        messages = {
            "gen_ai.input.messages": f"[{','.join(self._history)}]",
            "gen_ai.output.messages": self._reply(text, call),
        }
        return attributes(messages) + _genai_tools(self.tools)

    def _remember(self, role, text, call):
        self._history.append(_json(self._message(role, text, call)))

    def _reply(self, text, call):
        reason = "tool_call" if call else "stop"
        return _json([self._message("assistant", text, call) | {"finish_reason": reason}])

    @staticmethod
    def _message(role, text, call):
        if role == "tool":
            parts = [{"type": "tool_call_response", "id": call.id, "response": text}]
        else:
            parts = [{"type": "text", "content": text}]
            if call:
                request = {"id": call.id, "name": call.tool, "arguments": call.arguments}
                parts.append({"type": "tool_call", **request})
        return {"role": role, "parts": parts}


class OpenInference(Recorder):
    """OpenInference: an attribute for each field of each message."""

    def __init__(self, tools, light):
        super().__init__(tools, light)
        self._history = []

    def agent_run(self, name, task, answer):
        values = {"openinference.span.kind": "AGENT", "agent.name": name}
        return attributes(values | self._in_and_out(task, answer))

    def tool_call(self, call, result):
        values = {"openinference.span.kind": "TOOL", "tool.name": call.tool, "tool.id": call.id}
        return attributes(values | self._in_and_out(_json(call.arguments), result))

    def _in_and_out(self, given, made):
        return {} if self.light else {"input.value": given, "output.value": made}

    def _usage(self, given, made):
        usage = {"llm.token_count.prompt": given, "llm.token_count.completion": made}
        if not self.light:
            usage["llm.token_count.total"] = given + made
        return _OPENINFERENCE_LLM + attributes(usage)

    def _content(self, text, call):
        reply = self._message("llm.output_messages.0", "assistant", text, call)
        return b"".join([_openinference_tools(self.tools), *self._history, reply])

    def _remember(self, role, text, call):
        place = f"llm.input_messages.{len(self._history)}"
        self._history.append(self._message(place, role, text, call))

    @staticmethod
    def _message(place, role, text, call):
        fields = {"role": role, "content": text}
        if role == "tool":
            fields["tool_call_id"] = call.id
        elif call:
            fields["tool_calls.0.tool_call.id"] = call.id
            fields["tool_calls.0.tool_call.function.name"] = call.tool
            fields["tool_calls.0.tool_call.function.arguments"] = _json(call.arguments)
        return attributes({f"{place}.message.{name}": value for name, value in fields.items()})


class OpenInferenceWithBodies(OpenInference):
    """As most instrumentors write it: the request's body, history and all, in `input.value` too."""

    def __init__(self, tools, light):
        super().__init__(tools, light)
        self._bodies = []

    def _content(self, text, call):
        body = f'{{"model":"{MODEL}","messages":[{",".join(self._bodies)}]}}'
        bodies = self._in_and_out(body, self._body("assistant", text, call))
        return super()._content(text, call) + attributes(bodies)

    def _remember(self, role, text, call):
        super()._remember(role, text, call)
        self._bodies.append(self._body(role, text, call))

    @staticmethod
    def _body(role, text, call):
        message = {"role": role, "content": text}
        if role == "tool":
            message["tool_call_id"] = call.id
        elif call:
            function = {"name": call.tool, "arguments": _json(call.arguments)}
            message["tool_calls"] = [{"id": call.id, "type": "function", "function": function}]
        return _json(message)


RECORDERS = {
    "genai": GenAI,
    "openinference": OpenInference,
    "openinference-bodies": OpenInferenceWithBodies,
}

_GENAI_CHAT = attributes(
    {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": MODEL,
    }
)
_OPENINFERENCE_LLM = attributes(
    {"openinference.span.kind": "LLM", "llm.provider": "openai", "llm.model_name": MODEL}
)


@cache
def _genai_tools(tools):
    definitions = [{"type": "function", **_definition(tool)} for tool in tools]
    return attributes({"gen_ai.tool.definitions": _json(definitions)})


@cache
def _openinference_tools(tools):
    schemas = (_json({"type": "function", "function": _definition(tool)}) for tool in tools)
    return attributes({f"llm.tools.{i}.tool.json_schema": s for i, s in enumerate(schemas)})
