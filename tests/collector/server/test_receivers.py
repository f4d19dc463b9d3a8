"""One real collector, with a token and with redaction, answers all of these."""

import base64
import gzip
import json
import zlib

import grpc
import httpx
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.grpc import log_exporter as grpc_logs
from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as grpc_traces
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http import log_exporter as http_logs
from opentelemetry.exporter.otlp.proto.http import trace_exporter as http_traces
from opentelemetry.logs import LogRecord
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from rotscope_collector.telemetry.otlp_json import request_from_json, request_to_json
from support.serving import PROTOBUF, eventually, serve
from support.traffic import conversation, request, span

TOKEN = "the-token"
BEARER = {"authorization": f"Bearer {TOKEN}"}
JSON = {"Content-Type": "application/json"}
GZIP = {"Content-Encoding": "gzip"}
GOOD = request(conversation("never stored")).SerializeToString()
SERVICE = "/opentelemetry.proto.collector.{}Service/Export"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    settings = "[server]\nqueue_mib = 1\n[server.redact]\npatterns = ['hunter2']"
    with serve(tmp_path_factory.mktemp("receivers"), token=TOKEN, settings=settings) as server:
        yield server


def over_grpc(server, body, headers=BEARER, service="trace.v1.Trace"):
    with grpc.insecure_channel(server.grpc_address, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            call = channel.unary_unary(SERVICE.format(service))
            return call(body, metadata=[*headers.items()], compression=grpc.Compression.Gzip)
        except grpc.RpcError as error:
            return error.code()


def exported(server):
    return b"".join(server.client.export())


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_the_sdk_exporters(server, protocol):
    if protocol == "http":
        options = {"headers": BEARER, "compression": Compression.Gzip}
        spans = http_traces.OTLPSpanExporter(f"{server.url}/v1/traces", **options)
        logs = http_logs.OTLPLogExporter(f"{server.url}/v1/logs", **options)
    else:
        spans = grpc_traces.OTLPSpanExporter(server.grpc_address, insecure=True, headers=BEARER)
        logs = grpc_logs.OTLPLogExporter(server.grpc_address, insecure=True, headers=BEARER)
    tracing, logging = TracerProvider(), LoggerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    logging.add_log_record_processor(SimpleLogRecordProcessor(logs))
    before = server.client.stats()
    for call in conversation(f"sent over {protocol}", 3):
        values = {a.key: a.value.string_value or a.value.int_value for a in call.attributes}
        tracing.get_tracer("tests").start_span(call.name, attributes=values).end()
    logging.get_logger("tests").emit(LogRecord(body=f"logged over {protocol}"))
    tracing.shutdown(), logging.shutdown()
    after = server.client.wait_for_analysis()
    assert (after.spans - before.spans, after.logs - before.logs) == (3, 1)
    assert [run.turn_count for run in server.client.runs(q=f"sent over {protocol}").runs] == [3]


def test_every_encoding_of_a_request_stores_the_same_spans(server):
    message = request(conversation("编码"))
    data, text = message.SerializeToString(), json.dumps(request_to_json(message)).encode()
    before = server.client.stats().spans
    langfuse = {"Authorization": "Basic " + base64.b64encode(f"pk:{TOKEN}".encode()).decode()}
    for path, content, headers in [
        ("/api/public/otel/v1/traces", gzip.compress(data), PROTOBUF | GZIP | langfuse),
        ("/v1/traces", data, PROTOBUF),
        ("/v1/traces", zlib.compress(data), PROTOBUF | {"Content-Encoding": "deflate"}),
        ("/v1/traces", iter([text[:99], text[99:]]), {"Content-Type": "Application/JSON; a=b"}),
    ]:
        response = server.http.post(path, content=content, headers=headers)
        is_json = "JSON" in headers["Content-Type"]
        assert (response.status_code, response.content) == (200, b"{}" if is_json else b"")
        assert response.headers["content-type"] == (JSON if is_json else PROTOBUF)["Content-Type"]
        assert server.client.stats().spans == before + 4
    server.client.wait_for_analysis()
    (run,) = server.client.runs(q="编码").runs
    assert len(b"".join(server.client.export(run.id)).splitlines()) == 4


def test_export_equals_what_came_in(server):
    message = request(conversation("to be exported", 1, padding=500))
    resource = message.resource_spans[0]
    scope = resource.scope_spans[0]
    resource.schema_url, scope.schema_url, scope.scope.version = "a", "b", "1.0"
    resource.resource.dropped_attributes_count = 2
    sent = scope.spans[0]
    sent.kind, sent.flags, sent.trace_state, sent.status.code = 3, 257, "k=v", 1
    sent.links.add(trace_id=b"t" * 16, span_id=b"s" * 8).attributes.add(key="empty")
    values = sent.events.add(name="e\0").attributes.add(key="k").value.array_value.values
    values.add(double_value=float("inf")), values.add(bytes_value=b"\xff"), values.add(int_value=0)
    values.add().kvlist_value.values.add(key="k").value.int_value = -(2**63)
    assert server.post(message).status_code == 200
    last = exported(server).splitlines()[-1]
    assert request_from_json(json.loads(last), "traces") == message


def test_bad_spans_among_good_ones_are_a_partial_success(server):
    def mixed(name):
        spans = [span(name, n, {"n": f"{name} {n}"}) for n in range(3)]
        spans[0].trace_id, spans[2].span_id = bytes(16), b"too many bytes"
        return request(spans)

    for answer in (
        server.post(mixed("http")).content,
        over_grpc(server, mixed("grpc").SerializeToString()),
    ):
        partial = ExportTraceServiceResponse.FromString(answer).partial_success
        assert (partial.rejected_spans, "trace id" in partial.error_message) == (2, True)
    answer = server.http.post("/v1/traces", json=request_to_json(mixed("json"))).json()
    assert answer["partialSuccess"]["rejectedSpans"] == "2"
    stored = exported(server).decode()
    for name in ("http", "grpc", "json"):
        assert [f'"{name} {n}"' in stored for n in range(3)] == [False, True, False]


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (lambda: GOOD[:-9], PROTOBUF, 400),
        (lambda: gzip.compress(GOOD)[:-9], PROTOBUF | GZIP, 400),
        (lambda: b'{"resourceSpans": [', JSON, 400),
        (lambda: b'{"resourceSpans": 5}', JSON, 400),
        (lambda: b"[" * 100_000, JSON, 400),
        (lambda: gzip.compress(bytes(2**20)) * 65, PROTOBUF | GZIP, 413),
        (lambda: bytes(2**26 + 1), PROTOBUF, 413),
        (lambda: GOOD, {"Content-Type": "text/plain"}, 415),
        (lambda: GOOD, PROTOBUF | {"Content-Encoding": "br"}, 415),
        (lambda: GOOD, PROTOBUF | {"Authorization": "Bearer wrong"}, 401),
        (lambda: GOOD, PROTOBUF | {"Origin": "https://page.example"}, 403),
    ],
)
def test_refusals_over_http(server, body, headers, status):
    response = server.http.post("/v1/traces", content=body(), headers=headers)
    assert response.status_code == status
    is_protobuf = PROTOBUF.items() <= headers.items()
    assert (
        Status.FromString(response.content).message if is_protobuf else response.json()["message"]
    )
    assert b"never stored" not in exported(server)


def test_refusals_over_grpc(server):
    assert over_grpc(server, GOOD[:-9]) == grpc.StatusCode.INVALID_ARGUMENT
    assert over_grpc(server, bytes(2**26 + 1)) == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert over_grpc(server, GOOD, headers={}) == grpc.StatusCode.UNAUTHENTICATED
    assert b"never stored" not in exported(server)


def test_metrics_and_empty_requests_succeed(server):
    assert over_grpc(server, b"", service="metrics.v1.Metrics") == b""
    for signal in ("traces", "logs", "metrics"):
        assert server.post(b"", signal).status_code == 200


def test_a_full_queue_asks_for_a_retry(server):
    large = request([span("large", 0, {"text": "x" * 2**21})]).SerializeToString()

    def slow_body():
        yield large[: 2**15]
        eventually(lambda: server.post(bytes(2**20)).status_code == 503)
        assert server.post(large).headers["retry-after"] == "1"
        assert over_grpc(server, large) == grpc.StatusCode.UNAVAILABLE
        yield large[2**15 :]

    with httpx.Client(headers=BEARER | PROTOBUF, trust_env=False, timeout=60) as http:
        assert http.post(f"{server.url}/v1/traces", content=slow_body()).status_code == 200
    assert server.post(large).status_code == 200


def test_only_the_health_check_is_open_without_the_token(server):
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        assert stranger.get("/healthz").status_code == 200
        for call in ("GET /api/runs", "GET /api/export", "POST /api/import", "DELETE /api/runs/a"):
            assert stranger.request(*call.split()).status_code == 401


def test_redaction_comes_before_the_store(server):
    server.post(request(conversation("hunter2 by http")))
    over_grpc(server, request(conversation("hunter2 by grpc")).SerializeToString())
    assert b"[secret] by http" in exported(server) and b"[secret] by grpc" in exported(server)
    assert not any(b"hunter2" in f.read_bytes() for f in server.db.parent.glob("store.duckdb*"))
