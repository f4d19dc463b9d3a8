"""An OpenTelemetry tracer with a scripted clock and repeatable ids."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from random import Random

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider, sampling
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.trace import NonRecordingSpan, Span, SpanKind, set_span_in_context

from samples.dialects import Attributes


class Recording(IdGenerator):
    def __init__(self, service: str, version: str, start: str) -> None:
        self.random = Random(service + start)
        self.now = datetime.fromisoformat(start).timestamp()
        self._exporter = InMemorySpanExporter()
        provider = TracerProvider(
            sampler=sampling.ALWAYS_ON,
            resource=Resource({"service.name": service, "service.version": version}),
            id_generator=self,
            span_limits=SpanLimits(
                max_span_attributes=SpanLimits.UNSET, max_span_attribute_length=SpanLimits.UNSET
            ),
        )
        provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self._tracer = provider.get_tracer("rotscope.samples")
        self._open: list[Span] = []

    def generate_span_id(self) -> int:
        return self.random.getrandbits(64)

    def generate_trace_id(self) -> int:
        return self.random.getrandbits(128)

    def wait(self, seconds: float) -> None:
        self.now += round(seconds * self.random.uniform(0.7, 1.3), 3)

    @contextmanager
    def span(
        self, name: str, attributes: Attributes, kind: SpanKind = SpanKind.INTERNAL
    ) -> Iterator[Span]:
        parent = set_span_in_context(self._open[-1]) if self._open else Context()
        span = self._tracer.start_span(name, parent, kind, attributes, start_time=self._tick())
        self._open.append(span)
        yield span
        self._open.pop().end(self._tick())

    def clock(self) -> str:
        return f"{datetime.fromtimestamp(self.now, UTC):%Y-%m-%d %H:%M:%S}"

    def evaluate(self, name: str, passed: bool) -> None:
        """Grade the latest trace, as an evaluator does after the fact."""
        graded = NonRecordingSpan(self._exporter.get_finished_spans()[-1].context)
        span = self._tracer.start_span(
            "evaluate", set_span_in_context(graded), start_time=self._tick()
        )
        label = "pass" if passed else "fail"
        result = {"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.label": label}
        span.add_event("gen_ai.evaluation.result", result, self._tick())
        span.end(self._tick())

    def export(self) -> bytes:
        """The body that the SDK's OTLP exporter would post."""
        return encode_spans(self._exporter.get_finished_spans()).SerializeToString()

    def _tick(self) -> int:
        self.now += 0.002
        return round(self.now * 1000) * 1_000_000
