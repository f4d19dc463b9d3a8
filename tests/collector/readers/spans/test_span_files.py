import gzip
import io
import json
import random
from datetime import UTC, datetime

import pytest
import zstandard
from opentelemetry.sdk.trace.export import ConsoleSpanExporter

from rotscope_collector.errors import InputError
from rotscope_collector.readers import NotATrace, read_bytes
from rotscope_collector.readers.spans import otlp_protobuf
from rotscope_collector.telemetry import otlp
from rotscope_collector.telemetry.otlp_json import request_to_json
from support.telemetry import CAPTURES, Recording, Sdk, answer, ask, runs_of, texts


@pytest.fixture(scope="module")
def sdk():
    recording, made = Recording(), Sdk()
    chat = recording.chat("Be brief.", "几点了？")
    chat.turn(ask("a"), answer("a", "12:00"))
    chat.turn("中午。")
    with made.tracer.start_as_current_span("agent", attributes={"session.id": "s"}):
        for span in recording.spans:
            times = {"start_time": span.start_ns}
            made.tracer.start_span("chat", attributes=span.attributes, **times).end(span.end_ns)
    return made


def prefixed(*bodies):
    return b"".join(len(body).to_bytes(4) + body for body in bodies)


def protobuf(sdk):
    return sdk.request().SerializeToString()


def as_json(sdk):
    return json.dumps(request_to_json(sdk.request())).encode()


def tempo(sdk):
    text = as_json(sdk).replace(b"resourceSpans", b"batches")
    return text.replace(b"scopeSpans", b"instrumentationLibrarySpans")


def console(sdk):
    printed = io.StringIO()
    ConsoleSpanExporter(out=printed).export(sdk.exporter.get_finished_spans())
    return f"Starting the agent\n{printed.getvalue()}".encode()


def jaeger(sdk):
    spans = [
        {
            "traceID": span.trace_id.lstrip("0"),
            "spanID": span.span_id,
            "operationName": span.name,
            "references": [{"refType": "CHILD_OF", "spanID": span.parent_id}],
            "startTime": span.start_ns // 1000,
            "duration": (span.end_ns - span.start_ns) // 1000,
            "tags": [{"key": key, "value": value} for key, value in span.attributes.items()],
            "processID": "p1",
        }
        for span in otlp.records(sdk.request())
    ]
    return json.dumps({"data": [{"traceID": "1", "spans": spans, "processes": {}}]}).encode()


def langfuse(sdk):
    observations = [
        {
            "id": span.span_id,
            "traceId": span.trace_id,
            "type": "GENERATION",
            "startTime": datetime.fromtimestamp(span.start_ns / 1e9, UTC).isoformat(),
            "input": json.dumps(span.attributes["gen_ai.input.messages"]),  # encoded twice
            "output": json.loads(span.attributes["gen_ai.output.messages"]),
            "usageDetails": {"input": span.attributes["gen_ai.usage.input_tokens"], "output": 10},
        }
        for span in otlp.records(sdk.request())
        if span.parent_id
    ]
    trace = {"sessionId": "s", "observations": [o | {"input": None} for o in observations]}
    return json.dumps({"trace": trace, "observations": observations}).encode()


FORMATS = {
    "protobuf": protobuf,
    "json": as_json,
    "json array": lambda sdk: b"[%s]" % as_json(sdk),
    "json lines": lambda sdk: b'{"resourceMetrics":[]}\r\n%s\r\n' % as_json(sdk) * 2,
    "collector": lambda sdk: prefixed(protobuf(sdk), protobuf(sdk)),
    "collector zstd": lambda sdk: prefixed(zstandard.compress(protobuf(sdk))),
    "collector zstd json": lambda sdk: prefixed(zstandard.compress(as_json(sdk))),
    "tempo": tempo,
    "tempo v2": lambda sdk: b'{"trace":%s}' % as_json(sdk),
    "console": console,
    "jaeger": jaeger,
    "langfuse": langfuse,
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_run(sdk, name):
    reading = read_bytes(FORMATS[name](sdk), name)
    (run,), (expected,) = runs_of(reading.records), sdk.runs()

    assert (run.id, run.conversation_id, reading.warnings) == (expected.id, "s", [])
    assert [turn.info.usage.input_tokens for turn in run.turns] == [200, 400]
    assert [t.info.started_at for t in run.turns] == [t.info.started_at for t in expected.turns]
    assert texts(run, "user") + texts(run, "tool_results") == ["几点了？", "12:00"]


def test_a_jaeger_span_may_last_a_day(sdk):
    document = json.loads(jaeger(sdk))
    document["data"][0]["spans"][0]["duration"] = 86_400 * 10**6
    span = read_bytes(json.dumps(document).encode(), "f").records[0]
    assert span.end_ns - span.start_ns == 86_400 * 10**9


def test_the_requests_are_handed_on_as_they_came(sdk):
    assert read_bytes(as_json(sdk), "f").requests == [sdk.request()]


def test_protobuf_logs_are_not_taken_for_spans():
    data = (CAPTURES / "otel-v2-logs.logs.pb.gz").read_bytes()
    assert read_bytes(data, "f").records[0].event_name == "gen_ai.system.message"


@pytest.mark.parametrize(
    ("make", "spans", "warning"),
    [
        (lambda sdk: protobuf(sdk)[:-40], 2, "cut short"),
        (lambda sdk: prefixed(protobuf(sdk), protobuf(sdk))[:-40], 3, "record 2"),
        (lambda sdk: as_json(sdk) + b'\n{"resourceSpans": [7]}', 3, "line 2"),
    ],
)
def test_what_comes_before_the_damage_is_read(sdk, make, spans, warning):
    reading = read_bytes(make(sdk), "f")
    assert len(reading.records) == spans
    assert warning in reading.warnings[0]


def test_a_request_of_the_wrong_shape_names_the_field():
    with pytest.raises(InputError, match="line 1: not OTLP JSON: scopeSpans must be a list"):
        read_bytes(b'{"resourceSpans": [{"scopeSpans": 1}]}', "f")


@pytest.mark.parametrize("data", [b"\nhello\n", b'{"batches": [1, 2]}', b"\0\0\0\2\n\0"])
def test_look_alikes_are_no_traces(data):
    with pytest.raises(NotATrace):
        read_bytes(data, "f")


def test_zstd_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(otlp_protobuf, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="over the limit"):
        read_bytes(gzip.compress(prefixed(zstandard.compress(bytes(2**21)))), "f")


@pytest.mark.parametrize("name", FORMATS)
def test_a_mangled_file_is_read_or_refused(sdk, name):
    rng, data, outcomes = random.Random(name), FORMATS[name](sdk), set()
    for _ in range(60):
        at = rng.randrange(len(data))
        changed = (
            data[:at] + rng.choice([b"", b"\0", b"9", b"\xff"]) + data[at + 1 :] * (at % 9 > 0)
        )
        try:
            outcomes.add(len(runs_of(read_bytes(changed, name).records)))
        except InputError:
            outcomes.add("refused")
    assert outcomes <= {0, 1, 2, 3, "refused"}


def test_jaeger_and_langfuse_keep_a_failure(sdk):
    traces, exported = json.loads(jaeger(sdk)), json.loads(langfuse(sdk))
    told = {"error": True, "otel.status_description": "timed out"}
    traces["data"][0]["spans"][0]["tags"] += [{"key": k, "value": v} for k, v in told.items()]
    exported["observations"][0] |= {"level": "ERROR", "statusMessage": "timed out"}
    for document in (traces, exported):
        first, second, *_ = read_bytes(json.dumps(document).encode(), "spans.json").records
        assert (first.failed, first.status_message, second.failed) == (True, "timed out", False)
