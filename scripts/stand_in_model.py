"""A scripted model on loopback that speaks the APIs of Anthropic, OpenAI and Gemini."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

Json = dict[str, Any]


class Reply(NamedTuple):
    text: str = ""
    command: str = ""  # for the agent's shell
    window: int = 0  # the input tokens to report, if not a few more than last time


SUMMARY = "<state_snapshot>The agent has listed some files.</state_snapshot>"
# The programs' own words when they ask for a summary.
_ASKS_FOR_SUMMARY = ("detailed summary", "CHECKPOINT COMPACTION", "<state_snapshot>")


class StandIn(ThreadingHTTPServer):
    def __init__(self, script: Sequence[Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests: list[str] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._script = list(script)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply_to(self, body: Json) -> Reply:
        self.requests.append(json.dumps(body, ensure_ascii=False))
        history = body.get("messages") or body.get("input") or body.get("contents") or [""]
        if any(words in json.dumps(history[-1]) for words in _ASKS_FOR_SUMMARY):
            return Reply(SUMMARY)
        has_tools = body.get("tools") or "input" in body
        return self._script.pop(0) if self._script and has_tools else Reply("Understood.")


class _Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count" in self.path.lower():
            return self._send("application/json", '{"input_tokens": 9, "totalTokens": 9}')
        reply, number = self.server.reply_to(body), len(self.server.requests)
        reply = reply._replace(window=reply.window or 20_000 + 100 * number)
        if ":generateContent" in self.path:
            return self._send("application/json", json.dumps(next(_gemini(reply, number, body))))
        dialect = _anthropic if "messages" in body else _openai if "input" in body else _gemini
        events = (
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}"
            for event in dialect(reply, number, body)
        )
        return self._send("text/event-stream", "".join(f"{event}\n\n" for event in events))

    def _send(self, media_type: str, text: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass


def _anthropic(reply: Reply, number: int, body: Json) -> Iterator[Json]:
    usage = {"input_tokens": reply.window, "output_tokens": 20}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": body["model"]}
    yield {"type": "message_start", "message": {**head, "content": [], "usage": usage}}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": reply.text}
    if reply.command:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": reply.command})}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": "tool_use" if reply.command else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _openai(reply: Reply, number: int, body: Json) -> Iterator[Json]:
    content = [{"type": "output_text", "text": reply.text}]
    item: Json = {"type": "message", "role": "assistant", "content": content}
    arguments, call = json.dumps({"cmd": reply.command}), {"call_id": f"call_{number}"}
    if reply.command and any(tool.get("name") == "exec_command" for tool in body.get("tools", [])):
        item = {"type": "function_call", "name": "exec_command", "arguments": arguments, **call}
    elif reply.command:
        script = f"text((await tools.exec_command({arguments})).output);"
        item = {"type": "custom_tool_call", "name": "exec", "input": script, **call}
    usage = {"input_tokens": reply.window, "output_tokens": 20, "total_tokens": reply.window + 20}
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    yield {"type": "response.output_item.done", "item": {"id": f"item_{number}", **item}}
    yield {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}}


def _gemini(reply: Reply, number: int, body: Json) -> Iterator[Json]:
    call = {"name": "run_shell_command", "args": {"command": reply.command}}
    part = {"functionCall": call} if reply.command else {"text": reply.text}
    usage = {"promptTokenCount": reply.window, "candidatesTokenCount": 20}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {**usage, "totalTokenCount": reply.window + 20},
    }
