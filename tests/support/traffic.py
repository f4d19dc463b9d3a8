"""Small conversations as OTLP requests, and a store with its worker in this process."""

import hashlib
import json
from contextlib import closing, contextmanager

import duckdb
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.server.service import Service
from rotscope_collector.store.entries import request_entries
from rotscope_collector.store.feed import Feed
from rotscope_collector.store.store import Store
from rotscope_collector.worker.crash_marker import CrashMarker
from rotscope_collector.worker.engine import Engine
from rotscope_collector.worker.start_options import StartOptions


def _id(size, *names):
    return hashlib.sha256(repr(names).encode()).digest()[:size]


def span(name, number=0, attributes=None, trace=None):
    start = (1_760_000_000 + 10 * number) * 10**9
    made = Span(trace_id=_id(16, trace or name), span_id=_id(8, name, number), name="chat gpt-4o")
    made.start_time_unix_nano, made.end_time_unix_nano = start, start + 10**9
    for key, value in (attributes or {}).items():
        kind = "string_value" if isinstance(value, str) else "int_value"
        setattr(made.attributes.add(key=key).value, kind, value)
    return made


def conversation(task, turns=4, *, loops=False, one_trace=True, padding=0):
    """A span for each call, with no conversation id. One that loops does so from its first turn."""
    history = [{"role": "user", "parts": [{"type": "text", "content": task}]}]
    spans = []
    for n in range(turns):
        call_id = "call_" + _id(6, task, n).hex()
        arguments = {"command": "make build"} if loops else {"command": f"cat notes/{n}.txt"}
        call = {"type": "tool_call", "id": call_id, "name": "shell", "arguments": arguments}
        reply = {"role": "assistant", "parts": [call]}
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": "gpt-4o",
            "gen_ai.input.messages": json.dumps(history),
            "gen_ai.output.messages": json.dumps([reply]),
            "gen_ai.usage.input_tokens": 100 + 50 * n,
            "gen_ai.usage.output_tokens": 20,
        }
        spans.append(span(task, n, attributes, None if one_trace else (task, n)))
        note = " ".join(_id(4, task, n, word).hex() for word in range(3 + padding))
        result = "Error: no rule to make target 'build'" if loops else note
        part = {"type": "tool_call_response", "id": call_id, "response": result}
        history = [*history, reply, {"role": "tool", "parts": [part]}]
    return spans


def request(spans):
    made = ExportTraceServiceRequest()
    resource = made.resource_spans.add()
    resource.resource.attributes.add(key="service.name").value.string_value = "tests"
    resource.scope_spans.add().spans.extend(spans)
    return made


def chat(task, turns):
    """The same kind of conversation, as a chat file."""
    messages = [{"role": "user", "content": task}]
    for n in range(turns):
        messages.append({"role": "assistant", "content": f"Step {n} of {task} is planned."})
        messages.append({"role": "user", "content": f"Go on with part {n}."})
    return "".join(json.dumps(m, ensure_ascii=False) + "\n" for m in messages).encode()


class Local(Service):
    """A service whose worker runs only when told to, and remembers between times."""

    def __init__(self, store, job, redactor):
        super().__init__(store, job.settings.tools, redactor, self.analyse)
        self.job = job
        self.restart_worker()

    def restart_worker(self):
        self._epoch = self.store.epoch
        self.engine = Engine(Feed(self.store), self.job, CrashMarker())

    def analyse(self):
        if self._epoch != self.store.epoch:
            self.restart_worker()
        self.engine.catch_up()
        return True

    def send(self, spans):
        self.store.archive.add(request_entries(request(spans)))
        self.analyse()

    def listed(self, **filters):
        return self.queries.runs(**filters).runs


@contextmanager
def local(folder, *, settings=None, alerts=None, redactor=None, fingerprint="tests"):
    with closing(Store(folder / "store.duckdb", fingerprint)) as store:
        yield Local(store, StartOptions(settings or AnalysisSettings(), alerts), redactor)


def stored_bytes(db):
    """Every piece in a closed store, decompressed, and then its files as they lie."""
    with duckdb.connect(db, read_only=True) as connection:
        pieces = connection.execute("SELECT data FROM pieces ORDER BY id").fetchall()
    files = (file.read_bytes() for file in db.parent.glob(f"{db.name}*"))
    return b"".join([*(data for (data,) in pieces), *files])
