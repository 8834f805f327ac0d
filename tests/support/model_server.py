"""A scripted language model on loopback, for the real OpenAI and Anthropic clients.

Standard library only, so that it also runs in the frameworks' own environments.

    def script(request):
        if not request.tool_results:
            return Reply(calls=[("grep", {"pattern": "refresh"})])
        return "Found it."

    with ModelServer(script) as server:   # or ModelServer(["first reply", Reply(...)])
        openai.OpenAI(base_url=server.openai_url, api_key="none")
        anthropic.Anthropic(base_url=server.url, api_key="none")
        server.served                     # every request, with its reply and usage
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # (tool name, arguments)
    cut: bool = False  # it stopped at the token limit
    cached_tokens: int = 0
    status: int = 200  # any other status sends `text` as an error


def text_of(content):
    if isinstance(content, list):
        return "".join(text_of(block.get("text") or block.get("content")) for block in content)
    return content or ""


@dataclass
class Request:
    body: dict

    @property
    def messages(self):
        return self.body.get("messages", [])

    @property
    def system(self):
        return text_of(self.body.get("system")) + "".join(self.texts("system", "developer"))

    @property
    def tool_names(self):
        return [tool.get("function", tool).get("name") for tool in self.body.get("tools") or []]

    @property
    def tool_results(self):
        blocks = [
            b for m in self.messages if isinstance(m.get("content"), list) for b in m["content"]
        ]
        results = [text_of(b.get("content")) for b in blocks if b.get("type") == "tool_result"]
        return self.texts("tool") + results

    @property
    def turn(self):
        """How many replies the window already holds."""
        return len(self.texts("assistant"))

    def texts(self, *roles):
        return [text_of(m.get("content")) for m in self.messages if m.get("role") in roles]


@dataclass
class Served:
    number: int
    request: Request
    reply: Reply

    @property
    def input_tokens(self):
        """Cached tokens included."""
        sent = [self.request.body.get(key) for key in ("system", "messages", "tools")]
        return max(len(json.dumps(sent)) // 4, self.reply.cached_tokens)

    @property
    def output_tokens(self):
        return 1 + (len(self.reply.text) + len(json.dumps(self.reply.calls))) // 4

    @property
    def calls(self):
        """(call id, tool name, arguments)"""
        return [(f"call_{self.number}_{n}", *call) for n, call in enumerate(self.reply.calls)]


def _pieces(text):
    size = max(7, len(text) // 20)
    return [text[start : start + size] for start in range(0, len(text), size)]


def _openai(served):
    reply = served.reply
    message = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": id,
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(args)},
            }
            for id, name, args in served.calls
        ]
    finish = "length" if reply.cut else "tool_calls" if reply.calls else "stop"
    return {
        "id": f"chatcmpl-{served.number}",
        "object": "chat.completion",
        "created": 1,
        "model": served.request.body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": served.input_tokens,
            "completion_tokens": served.output_tokens,
            "total_tokens": served.input_tokens + served.output_tokens,
            "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
        },
    }


def _openai_stream(served):
    whole = _openai(served)
    chunk = {**whole, "object": "chat.completion.chunk", "usage": None}
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"content": piece} for piece in _pieces(served.reply.text)]
    for index, (id, name, arguments) in enumerate(served.calls):
        opening = {"id": id, "type": "function", "function": {"name": name, "arguments": ""}}
        rest = [{"function": {"arguments": piece}} for piece in _pieces(json.dumps(arguments))]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in (opening, *rest)]
    for delta in deltas:
        yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    finish = whole["choices"][0]["finish_reason"]
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
    if (served.request.body.get("stream_options") or {}).get("include_usage"):
        yield {**chunk, "choices": [], "usage": whole["usage"]}


def _anthropic(served):
    reply = served.reply
    content = [{"type": "text", "text": reply.text}] if reply.text else []
    content += [
        {"type": "tool_use", "id": id, "name": name, "input": arguments}
        for id, name, arguments in served.calls
    ]
    return {
        "id": f"msg_{served.number}",
        "type": "message",
        "role": "assistant",
        "model": served.request.body.get("model"),
        "content": content,
        "stop_reason": "max_tokens" if reply.cut else "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": served.input_tokens - reply.cached_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "output_tokens": served.output_tokens,
        },
    }


def _anthropic_stream(served):
    whole = _anthropic(served)
    usage = {**whole["usage"], "output_tokens": 1}
    opening = {**whole, "content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
        else:
            empty = {**block, "input": {}}
            pieces = _pieces(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": whole["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": served.output_tokens},
    }
    yield {"type": "message_stop"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(404, "{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if not path.endswith(("/chat/completions", "/messages")):
            return self._send(404, "{}")
        served = self.server.answer(Request(json.loads(body)))
        is_openai = path.endswith("/chat/completions")
        if served.reply.status != 200:
            error = {"type": "error", "error": {"type": "api_error", "message": served.reply.text}}
            return self._send(served.reply.status, json.dumps(error))
        if not served.request.body.get("stream"):
            return self._send(200, json.dumps((_openai if is_openai else _anthropic)(served)))
        if is_openai:
            events = [f"data: {json.dumps(chunk)}\n\n" for chunk in _openai_stream(served)]
            events.append("data: [DONE]\n\n")
        else:
            events = [
                f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"
                for event in _anthropic_stream(served)
            ]
        return self._send(200, "".join(events), "text/event-stream")

    def _send(self, status, text, content_type="application/json"):
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    """`script` is a function from a `Request` to a `Reply` or text, or a list of them in order."""

    request_queue_size = 128

    def __init__(self, script, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        replies = None if callable(script) else iter(script)
        self._script = script if callable(script) else lambda _: next(replies)
        self._lock = threading.Lock()
        self.served = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.openai_url = f"{self.url}/v1"

    def answer(self, request):
        reply = self._script(request)
        with self._lock:
            reply = Reply(reply) if isinstance(reply, str) else reply
            self.served.append(Served(len(self.served) + 1, request, reply))
            return self.served[-1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
