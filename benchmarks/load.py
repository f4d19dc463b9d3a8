"""A seeded imitation of a coding agent's telemetry, in the OpenInference dialect.

Every model call repeats the conversation so far, twice: flattened, and as the raw request.
Run as a script, it posts a load to any OTLP/HTTP receiver on this machine:

    python benchmarks/load.py PORT [--conversations 20] [--turns 100]
"""

import argparse
import http.client
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

MODEL = "gpt-4o"
START_NS = 1_760_000_000 * 10**9
BODY_BYTES, BODY_SPANS = 4_000_000, 512
TOOLS = ("open_file", "grep", "shell", "list_folder", "read_docs", "show_diff")
_SYLLABLES = [a + b for a in "bcdfgklmnprstvz" for b in ("a", "e", "i", "o", "u", "an", "er")]
_WORDS = ["".join(random.Random(n).choices(_SYLLABLES, k=2 + n % 2)) for n in range(400)]
_LINES = (
    "def {0}_{1}({2}, limit={n}):",
    "    {0} = {1}.{2}({n})",
    '    if not {0}: return "{1} {2}"',
    "lib/{0}/{1}.py:{n}: import {2}",
    "2025-10-09 08:{m:02}:07 INFO {0}: {1} {2} took {n} ms",
    "The {0} of a {1} is kept in the {2}.",
)


def text(rng, size, lines=_LINES):
    words, out = rng.sample(_WORDS, 10 + size // 300), []
    while size > 0:
        n = rng.randrange(2000)
        out.append(rng.choice(lines).format(*rng.choices(words, k=3), n=n, m=n % 60))
        size -= len(out[-1]) + 1
    return "\n".join(out)


def prose(rng, size):
    return text(rng, size, _LINES[-1:])


def _json(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


_SYSTEM = prose(random.Random("system"), 6000)
_PARAMETERS = {"type": "object", "properties": {"path": {"type": "string"}}}
_DEFINITIONS = [
    _json({"type": "function", "function": function})
    for function in (
        {"name": name, "description": prose(random.Random(name), 700), "parameters": _PARAMETERS}
        for name in TOOLS
    )
]


class Conversation:
    def __init__(self, number, largest_result=8000, task=None, raw_request=True):
        self.id = f"conversation-{number}"
        self._rng = random.Random(number)
        self._trace, self._root = self._rng.randbytes(16), self._rng.randbytes(8)
        self._began = self._now = START_NS + number * 10**9
        self._largest, self._raw_request = largest_result, raw_request
        self._raw, self._history = [], Span()
        self._tokens, self._cached = sum(map(len, _DEFINITIONS)) // 4, 0
        self._remember({"role": "system", "content": _SYSTEM})
        self._remember({"role": "user", "content": task or prose(self._rng, 400)})

    def turn(self, tool=None, path=None, result=None):
        """A model call and the tool call that it makes, as two spans."""
        rng = self._rng
        tool = tool or rng.choice(TOOLS)
        arguments = _json({"path": path or "lib/{}/{}.py".format(*rng.sample(_WORDS, 2))})
        result = result or text(rng, int(self._largest * (1 / 27) ** rng.random()))
        function = {"name": tool, "arguments": arguments}
        call = {"id": f"call_{rng.randbytes(12).hex()}", "type": "function", "function": function}
        thought = prose(rng, rng.randint(40, 400))
        reply = {"role": "assistant", "content": thought, "tool_calls": [call]}
        messages, tools = ",".join(self._raw), ",".join(_DEFINITIONS)
        attributes = {
            "llm.model_name": MODEL,
            "llm.system": "openai",
            "input.value": f'{{"model":"{MODEL}","messages":[{messages}],"tools":[{tools}]}}',
            "output.value": _json({"choices": [{"message": reply}]}),
            **{f"llm.tools.{i}.tool.json_schema": each for i, each in enumerate(_DEFINITIONS)},
            **_flattened("llm.output_messages.0.message", reply),
            "llm.token_count.prompt": self._tokens,
            "llm.token_count.completion": len(_json(reply)) // 4,
            "llm.token_count.prompt_details.cache_read": self._cached,
        }
        if not self._raw_request:
            del attributes["input.value"]
        model_span = self._span("ChatCompletion", "LLM", attributes)
        model_span.MergeFrom(self._history)
        attributes = {"tool.name": tool, "input.value": arguments, "output.value": result}
        self._cached = self._tokens
        self._remember(reply)
        self._remember({"role": "tool", "content": result, "tool_call_id": call["id"]})
        return [model_span, self._span(tool, "TOOL", attributes)]

    def end(self):
        root = self._span("agent", "AGENT", {})
        root.span_id, root.parent_span_id, root.start_time_unix_nano = self._root, b"", self._began
        return [root]

    def _remember(self, message):
        _set(self._history, _flattened(f"llm.input_messages.{len(self._raw)}.message", message))
        self._raw.append(_json(message))
        self._tokens += len(self._raw[-1]) // 4

    def _span(self, name, kind, attributes):
        span = Span(trace_id=self._trace, parent_span_id=self._root, name=name)
        span.span_id, span.start_time_unix_nano = self._rng.randbytes(8), self._now
        self._now += self._rng.randrange(10**8, 4 * 10**9)
        span.end_time_unix_nano = self._now
        _set(span, {"openinference.span.kind": kind, "session.id": self.id, **attributes})
        return span


def _flattened(prefix, message):
    flat = {f"{prefix}.{key}": value for key, value in message.items() if key != "tool_calls"}
    for index, call in enumerate(message.get("tool_calls", ())):
        at = f"{prefix}.tool_calls.{index}.tool_call"
        flat[f"{at}.id"] = call["id"]
        flat |= {f"{at}.function.{key}": value for key, value in call["function"].items()}
    return flat


def _set(span, attributes):
    for key, value in attributes.items():
        kind = "string_value" if isinstance(value, str) else "int_value"
        setattr(span.attributes.add(key=key).value, kind, value)


def body(spans):
    request = ExportTraceServiceRequest()
    resource = request.resource_spans.add()
    resource.resource.attributes.add(key="service.name").value.string_value = "benchmark"
    resource.scope_spans.add().spans.extend(spans)
    return request.SerializeToString()


def spans(conversations, turns, first=0, **options):
    """Twenty conversations at a time go forward together, turn by turn."""
    for start in range(first, first + conversations, 20):
        numbers = range(start, min(start + 20, first + conversations))
        active = [Conversation(number, **options) for number in numbers]
        for _ in range(turns):
            yield from (span for conversation in active for span in conversation.turn())
        yield from (span for conversation in active for span in conversation.end())


def with_other_spans(spans, count):
    """After each tool span, so many database spans: half in its trace, half in traces of ten."""
    rng = random.Random(count)
    for span in spans:
        yield span
        for n in range(count if span.name in TOOLS else 0):
            if n % 20 == 0:
                elsewhere = rng.randbytes(16)
            other = Span(name=f"SELECT {_WORDS[n % 12]}", span_id=rng.randbytes(8))
            other.trace_id = span.trace_id if n % 2 else elsewhere
            other.parent_span_id = span.parent_span_id
            other.start_time_unix_nano = other.end_time_unix_nano = span.end_time_unix_nano
            attributes = {
                "db.system.name": "postgresql",
                "db.query.text": f"SELECT * FROM {_WORDS[n % 12]} WHERE id = {rng.randrange(9999)}",
                "server.address": "db",
                "server.port": 5432,
            }
            _set(other, attributes)
            yield other


def bodies(spans):
    batch, size = [], 0
    for span in spans:
        batch.append(span)
        size += span.ByteSize()
        if size >= BODY_BYTES or len(batch) >= BODY_SPANS:
            yield body(batch)
            batch, size = [], 0
    if batch:
        yield body(batch)


def connect(port):
    return closing(http.client.HTTPConnection("127.0.0.1", port, timeout=600))


def post(connection, data):
    """Retries as an exporter would, until the body is acknowledged."""
    while True:
        connection.request("POST", "/v1/traces", data, {"Content-Type": "application/x-protobuf"})
        response = connection.getresponse()
        answer = response.read()
        if response.status == 200:
            return
        if response.status not in (429, 503):
            raise RuntimeError(f"status {response.status}: {answer[:200]!r}")
        time.sleep(0.5)


def send(port, bodies, connections=4):
    queue, lock = iter(bodies), threading.Lock()

    def take():
        with lock:
            return next(queue, None)

    def work(_):
        with connect(port) as connection:
            for data in iter(take, None):
                post(connection, data)

    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(work, range(connections)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("port", type=int)
    parser.add_argument("--conversations", type=int, default=20)
    parser.add_argument("--turns", type=int, default=100)
    options = parser.parse_args()
    load = list(bodies(spans(options.conversations, options.turns)))
    began = time.monotonic()
    send(options.port, load)
    print(f"{sum(map(len, load)) / 1e6:.0f} MB acknowledged in {time.monotonic() - began:.1f} s")


if __name__ == "__main__":
    main()
