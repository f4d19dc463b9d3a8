"""A scripted stand-in for an OpenAI-compatible model, on loopback, so the examples need no key."""

import json
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Step = str | tuple[str, dict]  # a reply, or a tool and its arguments

billed: Counter[str] = Counter()  # tokens, by a conversation's first request


@contextmanager
def mock_model(script: list[Step] | dict[str, list[Step]]) -> Iterator[str]:
    """Answer the n-th call of a conversation with the n-th step. Gives the base URL.

    Several scripts go by the first request of their conversations.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            replies = sum(message["role"] == "assistant" for message in request["messages"])
            task = next(m["content"] for m in request["messages"] if m["role"] == "user")
            answer = completion(
                request, (script[task] if isinstance(script, dict) else script)[replies]
            )
            billed[task] += answer["usage"]["total_tokens"]
            body = json.dumps(answer).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def completion(request: dict, step: Step) -> dict:
    if isinstance(step, str):
        message, reason = {"role": "assistant", "content": step}, "stop"
    else:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
        message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    sent, written = len(json.dumps(request)) // 4, len(json.dumps(message)) // 4
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": sent,
            "completion_tokens": written,
            "total_tokens": sent + written,
        },
    }
