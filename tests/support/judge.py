"""A run that only a reader can fault, what a model says of it, and a stand-in for that model."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rotscope_collector.readers.chat_run import ChatRun
from support.chats import step

BELIEF = "The lamp can be refunded."
FINDING = {
    "kind": "refuted_belief",
    "belief": BELIEF,
    "major": True,
    "origin": {"turn": 2, "quote": "You may bring the lamp back"},
    "evidence": {"turn": 1, "quote": "Clearance goods are final sale."},
}
ANSWER = json.dumps({"findings": [FINDING]})


def misread(more_turns=0):
    messages = [
        {
            "role": "system",
            "content": "You help a shop's customers. Clearance goods are final sale.",
        },
        {"role": "user", "content": "Can I return my lamp?"},
        *step(1, "get_item", {"item": "lamp"}, '{"item": "lamp", "shelf": "clearance"}'),
        {"role": "assistant", "content": "You may bring the lamp back whenever you like."},
    ]
    for n in range(more_turns):
        messages.append({"role": "user", "content": f"Tell me about aisle {n}, please."})
        messages.append({"role": "assistant", "content": f"Aisle {n} is on the ground floor."})
    return messages


def run_of_messages(messages):
    chat = ChatRun({"model": "gpt-4o"}, "messages")
    chat.extend(messages)
    return chat.run()


def completion(text=ANSWER, finish="stop", **usage):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish}
    return 200, json.dumps({"choices": [choice], "usage": usage or {"total_tokens": 400}}), {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, request))
        self.server.may_answer.wait()
        status, body, headers = self.server.script.pop(0) if self.server.script else completion()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [body] if isinstance(body, str) else body:
                self.wfile.write(piece.encode())

    def log_message(self, *_):
        pass


class Endpoint(ThreadingHTTPServer):
    """Answers from `script`, and then with `ANSWER`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests, self.may_answer = [], [], threading.Event()
        self.may_answer.set()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    @property
    def prompts(self):
        return [request["messages"][0]["content"] for _, _, request in self.requests]

    def settings(self, folder, more=""):
        cache = json.dumps(str(folder / "cache"))
        return f'[judge]\nurl = "{self.url}"\nmodel = "gpt-4o"\ncache_dir = {cache}\n{more}'


@contextmanager
def endpoint():
    with Endpoint() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.may_answer.set()
            server.shutdown()
