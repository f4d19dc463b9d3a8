import ast
import os
import subprocess
import sys
import tomllib

import pytest

from rotscope_dashboard.recipes import recipes
from support.serving import serve

URL = "http://127.0.0.1:4318"
ONE_SPAN = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
provider.get_tracer("test").start_span("hello").end()
"""


def pasted(url, has_token):
    return {recipe.name: recipe.snippets[-1].code for recipe in recipes(url, has_token)}


@pytest.mark.parametrize("has_token", [False, True])
def test_each_names_the_collector_and_parses(has_token):
    snippets = pasted(URL, has_token)
    assert all(URL in code for code in snippets.values())
    assert ast.parse(snippets["OpenAI Agents"]).body[1].module.endswith(".openai_agents")
    exporter = tomllib.loads(snippets["Codex"])["otel"]["exporter"]["otlp-http"]
    assert ("headers" in exporter) == has_token


def test_pasted_snippets_reach_a_collector_that_wants_a_token(tmp_path):
    token = "a-token-for-this-test"
    with serve(tmp_path, token=token) as server:
        snippets = pasted(server.url, has_token=True)
        span = "from opentelemetry import trace; trace.get_tracer('t').start_span('s').end()"
        for shell, code in (
            (snippets["Any OpenTelemetry SDK"], ONE_SPAN),
            ("", f"{snippets['Strands, Google ADK']}\n{span}"),
        ):
            variables = os.environ | {"ROTSCOPE_TOKEN": token, "HOME": str(tmp_path)}
            command = ["sh", "-c", f'{shell}\nexec "$0" -c "$1"', sys.executable, code]
            subprocess.run(command, env=variables, check=True)
        assert server.client.stats().spans == 2


def test_claude_code_is_given_its_header_with_nothing_to_decode():
    assert "Authorization=Bearer $ROTSCOPE_TOKEN" in pasted(URL, has_token=True)["Claude Code"]
