"""Spans for tests of the dialects and of assembly: captured, scripted, or from the real SDK."""

import hashlib
import itertools
import json
from functools import cache
from pathlib import Path

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from rotscope_collector.assembly import RecordParser, assemble
from rotscope_collector.readers import read_bytes
from rotscope_collector.telemetry import otlp
from rotscope_collector.telemetry.records import Span

CAPTURES = Path(__file__).parents[1] / "collector" / "dialects" / "captures"
CAPTURE_NAMES = sorted({path.name.partition(".")[0] for path in CAPTURES.glob("*.gz")})
SECOND = 10**9
EPOCH = 1_767_225_600 * SECOND
TOOLS = json.dumps([{"type": "function", "name": "look_up", "parameters": {}}])


@cache
def capture(name):
    paths = sorted(CAPTURES.glob(f"{name}.*.gz"))
    return tuple(r for path in paths for r in read_bytes(path.read_bytes(), path.name).records)


def parsed_records(records):
    record_parser = RecordParser()
    return [parsed for record in records if (parsed := record_parser.parse(record))]


def runs_of(records):
    return assemble(parsed_records(records))


def shape(runs):
    return [(run.kind, len(run.turns)) for run in runs]


def texts(run, category):
    return [block.part.text for block in run.blocks() if block.part.category == category]


def removed(run):
    return [block.part for turn in run.turns for block in turn.removed]


def say(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def ask(call_id, name="look_up", **arguments):
    call = {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}
    return {"role": "assistant", "parts": [call]}


def answer(call_id, text):
    return {
        "role": "tool",
        "parts": [{"type": "tool_call_response", "id": call_id, "response": text}],
    }


class Recording:
    """GenAI spans, a second apart. A span is in a trace of its own unless one is named."""

    def __init__(self):
        self.spans = []
        self._numbers = itertools.count(1)

    def span(self, name, attributes, trace=None, parent=None, at=None, seconds=0.5, **fields):
        number = next(self._numbers)
        start = EPOCH + int((number if at is None else at) * SECOND)
        span = Span(
            trace_id=parent.trace_id
            if parent
            else hashlib.md5(f"{trace or number}".encode()).hexdigest(),
            span_id=f"{number:016x}",
            parent_id=parent.span_id if parent else "",
            name=name,
            start_ns=start,
            end_ns=start + int(seconds * SECOND),
            attributes={key: value for key, value in attributes.items() if value is not None},
            **fields,
        )
        self.spans.append(span)
        return span

    def call(self, messages, reply, conversation=None, tokens=None, extra=(), **place):
        """`messages` or `reply` is None where it was not recorded."""
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "gpt-4o",
            "gen_ai.conversation.id": conversation,
            "gen_ai.input.messages": messages and json.dumps(messages),
            "gen_ai.output.messages": reply and json.dumps([reply]),
            "gen_ai.usage.input_tokens": tokens or 100 * len(messages or [1]),
            "gen_ai.usage.output_tokens": 10,
        }
        return self.span("chat", attributes | dict(extra), **place)

    def tool(self, name, call_id, result, **place):
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.call.result": result,
        }
        return self.span(f"execute_tool {name}", attributes, **place)

    def chat(self, system, *lines, **options):
        return Chat(self, [say("system", system), *(say("user", line) for line in lines)], options)

    def runs(self):
        return runs_of(self.spans)


class Chat:
    """A conversation that sends its whole history on each call."""

    def __init__(self, recording, history, options):
        self.recording, self.history, self.options = recording, history, options

    def turn(self, reply, *then, **options):
        """The model replies, in words or with a message; `then` is what follows in the history."""
        reply = say("assistant", reply) if isinstance(reply, str) else reply
        options = {"extra": {"gen_ai.tool.definitions": TOOLS}} | self.options | options
        span = self.recording.call(self.history, reply, **options)
        later = [say("user", item) if isinstance(item, str) else item for item in then]
        self.history = [*self.history, reply, *later]
        return span

    def fork(self, *added):
        return Chat(self.recording, [*self.history, *added], self.options)


class Sdk:
    """The real SDK, with its limits as given."""

    def __init__(self, **limits):
        self.exporter = InMemorySpanExporter()
        provider = TracerProvider(span_limits=SpanLimits(**limits), shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.tracer = provider.get_tracer("test")

    def request(self):
        return encode_spans(self.exporter.get_finished_spans())

    def runs(self):
        return runs_of(otlp.records(self.request()))
