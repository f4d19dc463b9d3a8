"""The dialects. Each gives None for a record that is not its own; the first to know it wins."""

from __future__ import annotations

from collections.abc import Callable

from rotscope_collector.dialects.facts import Fact
from rotscope_collector.dialects.libraries import (
    claude_code,
    codex,
    gemini_cli,
    genai,
    google_adk,
    haystack,
    langfuse,
    langsmith,
    litellm,
    mlflow,
    openinference,
    openllmetry,
    spring_ai,
    vercel,
)
from rotscope_collector.dialects.parsing import Parser
from rotscope_collector.messages.values import as_text
from rotscope_collector.telemetry.records import LogRecord, Record, Span

# GenAI comes last, because most of the others borrow some of its attributes.
SPAN_DIALECTS: tuple[Callable[[Span, Parser], Fact | None], ...] = (
    langfuse.read_span,
    openinference.read_span,
    vercel.read_span,
    litellm.read_span,
    google_adk.read_span,
    claude_code.read_span,
    codex.read_span,
    mlflow.read_span,
    langsmith.read_span,
    haystack.read_span,
    spring_ai.read_span,
    openllmetry.read_span,
    genai.read_span,
)
LOG_DIALECTS: tuple[Callable[[LogRecord, str, Parser], Fact | None], ...] = (
    claude_code.read_log,
    codex.read_log,
    gemini_cli.read_log,
    genai.read_log,
)
CLI_PREFIXES = (claude_code.PREFIX, codex.PREFIX, gemini_cli.PREFIX)


def read(record: Record, parser: Parser) -> Fact | None:
    if isinstance(record, Span):
        facts = (dialect(record, parser) for dialect in SPAN_DIALECTS)
    else:
        name = event_name(record)
        facts = (dialect(record, name, parser) for dialect in LOG_DIALECTS)
    return next((fact for fact in facts if fact is not None), None)


def event_name(log: LogRecord) -> str:
    """The event's name, which senders put in its own field, in an attribute or in the body."""
    if isinstance(log.body, str) and log.body.startswith(claude_code.PREFIX):
        return log.body
    named = as_text(log.attributes.get("event.name"))
    return named if "." in named else log.event_name or named
