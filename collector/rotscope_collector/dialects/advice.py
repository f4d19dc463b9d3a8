"""What a trace lacks, each with the setting that supplies it."""

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

DROPPED_ATTRIBUTES = (
    "The OpenTelemetry SDK dropped span attributes over its limit; they were rebuilt from the rest "
    "of the trace where possible. Set OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=100000."
)
DROPPED_EVENTS = (
    "The OpenTelemetry SDK dropped span events over its limit; the messages in them were rebuilt "
    "from earlier calls where possible. Set OTEL_SPAN_EVENT_COUNT_LIMIT=100000."
)
CUT_VALUES = (
    "Messages were cut short by a limit on the length of attributes, so some text is missing. "
    "Unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT."
)
# The warnings that mean lost data.
LOSSES = frozenset({DROPPED_ATTRIBUTES, DROPPED_EVENTS, CUT_VALUES})
NO_USAGE = (
    "Some calls report no token usage, so their counts are estimates. When streaming from an "
    'OpenAI-compatible API, pass stream_options={"include_usage": true}.'
)
NO_CONTENT = (
    "Message text was not recorded for some calls, so their beliefs and rules cannot be checked."
)
MISSING_HISTORY = (
    "The first call continues a conversation whose earlier calls are not in the trace. Send them "
    "too, and set gen_ai.conversation.id on every call or on the span around it."
)
NO_CONVERSATION = (
    "Calls that have neither message text nor a conversation id can be joined only within one "
    "trace. Set gen_ai.conversation.id on every call or on the span around it."
)
NEEDS_CALLS = (
    "rotscope needs a span or an event for each call to a model, such as a span whose "
    "gen_ai.operation.name is chat. Instrument the model's client, as the dashboard's Connect page "
    "shows, and export logs as well as traces."
)

GENAI_SWITCH = f"Set {_CAPTURE}=span_only."
# How to turn on the recording of text, by a word in the name of the instrumentation scope.
SCOPE_SWITCHES = {
    "openai_v2": f"Set {_CAPTURE}=true and export logs as well as traces.",
    "util.genai": f"Set {_CAPTURE}=span_only and OTEL_SEMCONV_STABILITY_OPT_IN="
    "gen_ai_latest_experimental.",
    "instrumentation.genai": GENAI_SWITCH,
    "pydantic": "Use InstrumentationSettings(include_content=True).",
    "com.anthropic": "Set ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content.",
    "opentelemetry.instrumentation.": "Set TRACELOOP_TRACE_CONTENT=true.",
}
