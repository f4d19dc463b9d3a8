"""Set up the OpenTelemetry SDK so that whole conversations reach the collector."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import Decision, Sampler

from rotscope.instrumentation.exporter import CollectorExporter
from rotscope_collector.settings import TOKEN_VARIABLE

URL_VARIABLE = "ROTSCOPE_URL"
DEFAULT_URL = "http://127.0.0.1:4318"

# The default of 128 attributes cuts a conversation off at about its fifteenth call.
_LIMITS = (
    "max_attributes",
    "max_events",
    "max_span_attributes",
    "max_event_attributes",
    "max_attribute_length",
    "max_span_attribute_length",
)
# Each switch, with the values that put content on spans. The first is the one that we set.
_CONTENT_SWITCHES = {
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": ("span_only", "span_and_event"),
    "ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE": ("content",),
}
_OPT_IN_VARIABLE = "OTEL_SEMCONV_STABILITY_OPT_IN"
_OPT_INS = ("gen_ai_latest_experimental", "gen_ai_tool_definitions")

_connected: WeakKeyDictionary[trace.TracerProvider, set[str]] = WeakKeyDictionary()


def instrument(
    endpoint: str | None = None,
    *,
    token: str | None = None,
    service_name: str | None = None,
    tracer_provider: trace.TracerProvider | None = None,
) -> trace.TracerProvider:
    """Send spans to the collector, with the SDK's limits lifted and content capture on.

    Call it before switching on the instrumentation of your model client or framework. It adds
    to `tracer_provider`, or to the global provider, and makes one only if there is none;
    `service_name` names the agent in that case. Whatever it cannot do, it says in a warning.

    `endpoint` defaults to $ROTSCOPE_URL, then to this machine, and `token` to $ROTSCOPE_TOKEN.
    """
    exporter = CollectorExporter(
        endpoint or os.environ.get(URL_VARIABLE) or DEFAULT_URL,
        token or os.environ.get(TOKEN_VARIABLE, "").strip(),
    )
    provider = tracer_provider or _global_provider(service_name)
    for problem in (*_capture_content(), *_connect(provider, exporter)):
        warnings.warn(f"rotscope: {problem}", stacklevel=2)
    return provider


def connected_providers() -> list[trace.TracerProvider]:
    return list(_connected)


def _global_provider(service_name: str | None) -> trace.TracerProvider:
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        resource = Resource.create({"service.name": service_name} if service_name else {})
        trace.set_tracer_provider(TracerProvider(resource=resource))
    return trace.get_tracer_provider()


def _capture_content() -> Iterator[str]:
    """Switch content capture on, and yield a warning for each switch that the user has off.

    Such a switch stays as it is: it may be there to protect someone.
    """
    for name, values in _CONTENT_SWITCHES.items():
        value = os.environ.setdefault(name, values[0])
        if value.strip().lower() not in values:
            yield f"{name}={value} keeps messages off the spans. Set it to {values[0]}."
    chosen = (value.strip() for value in os.environ.get(_OPT_IN_VARIABLE, "").split(","))
    os.environ[_OPT_IN_VARIABLE] = ",".join(dict.fromkeys((*filter(None, chosen), *_OPT_INS)))


def _connect(provider: trace.TracerProvider, exporter: CollectorExporter) -> Iterator[str]:
    """Add the exporter to the provider, and yield a warning for whatever will lose data."""
    kind = type(provider).__name__
    if not hasattr(provider, "add_span_processor"):
        yield f"nothing is sent, because the tracer provider ({kind}) takes no span processor."
        return
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        yield "nothing is sent, because OTEL_SDK_DISABLED is true."
    if _drops_traces(provider):
        yield "runs will have gaps, because the tracer provider's sampler drops some traces."
    if not _lift_limits(provider):
        yield (
            f"the limits of the tracer provider ({kind}) can no longer be changed, so long"
            " conversations may be cut. Set OTEL_ATTRIBUTE_COUNT_LIMIT=100000 and"
            " OTEL_SPAN_EVENT_COUNT_LIMIT=100000 before it is made."
        )
    if exporter.url not in _connected.setdefault(provider, set()):
        _connected[provider].add(exporter.url)
        provider.add_span_processor(
            BatchSpanProcessor(
                exporter, max_queue_size=16_384, max_export_batch_size=64, schedule_delay_millis=500
            )
        )


def _drops_traces(provider: trace.TracerProvider) -> bool:
    """True if the sampler keeps only a share of the traces. Such a one drops the highest id."""
    sampler = getattr(provider, "sampler", None)
    if not isinstance(sampler, Sampler):
        return False
    decision = sampler.should_sample(Context(), 2**128 - 1, "chat").decision
    return decision is not Decision.RECORD_AND_SAMPLE


def _lift_limits(provider: trace.TracerProvider) -> bool:
    """Remove the provider's span limits, and return False if that cannot be done.

    The SDK has no public way. Its tracers share this object, so older ones gain too.
    """
    limits = getattr(provider, "_span_limits", None)
    if not isinstance(limits, SpanLimits) or not all(hasattr(limits, name) for name in _LIMITS):
        return False
    for name in _LIMITS:
        setattr(limits, name, None)
    return True
