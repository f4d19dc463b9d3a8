"""Findings as OTLP `gen_ai.evaluation.result` events, on the spans that they concern."""

from __future__ import annotations

from collections.abc import Iterable

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import SEVERITY_NUMBER_INFO, SEVERITY_NUMBER_WARN

from rotscope_analyzers.report import Finding, RunReport
from rotscope_collector.dialects.annotations import EVALUATION_EVENT, OWN_EVALUATIONS
from rotscope_collector.telemetry.records import span_ids_in_locator


def evaluations(report: RunReport, findings: Iterable[Finding]) -> ExportLogsServiceRequest:
    """A request with an event for each finding, timed at its turn so a backend shows it there."""
    request = ExportLogsServiceRequest()
    resource = request.resource_logs.add()
    resource.resource.attributes.add(key="service.name").value.string_value = "rotscope"
    scope = resource.scope_logs.add()
    scope.scope.name = "rotscope"
    for finding in findings:
        record = scope.log_records.add(event_name=EVALUATION_EVENT)
        is_note = finding.severity == "info"
        record.severity_number = SEVERITY_NUMBER_INFO if is_note else SEVERITY_NUMBER_WARN
        record.body.string_value = finding.summary
        for turn in report.turns[finding.turn - 1 : finding.turn] or report.turns[-1:]:
            record.time_unix_nano = int((turn.started_at or 0) * 1e9)
            record.trace_id, record.span_id = map(
                bytes.fromhex, span_ids_in_locator(turn.locator) or ("", "")
            )
        for key, text in _attributes(report, finding).items():
            if text:
                record.attributes.add(key=key).value.string_value = text
        for key, number in (("turn", finding.turn), ("origin_turn", finding.origin_turn)):
            record.attributes.add(key=f"rotscope.{key}").value.int_value = number
    return request


def _attributes(report: RunReport, finding: Finding) -> dict[str, str | None]:
    return {
        "gen_ai.evaluation.name": OWN_EVALUATIONS + finding.kind,
        "gen_ai.evaluation.score.label": "note" if finding.severity == "info" else "fail",
        "gen_ai.evaluation.explanation": finding.summary,
        "gen_ai.conversation.id": report.conversation_id,
        "rotscope.run_id": report.id,
        "rotscope.detector": finding.detector,
        "rotscope.fingerprint": finding.fingerprint,
        "rotscope.severity": finding.severity,
        "rotscope.advice": finding.advice,
    }
