"""Findings as one OTLP JSON request of evaluation events, to post to any backend's /v1/logs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import BinaryIO

import msgspec
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from rotscope.gate import Gate
from rotscope_analyzers.report import RunReport
from rotscope_collector.alerts.evaluations import evaluations
from rotscope_collector.telemetry.otlp_json import request_to_json


def write(runs: Iterable[RunReport], gate: Gate, file: BinaryIO) -> None:
    request = ExportLogsServiceRequest()
    for run in runs:
        if found := gate.failures(run):
            request.MergeFrom(evaluations(run, found))
    file.write(msgspec.json.encode(request_to_json(request)) + b"\n")
