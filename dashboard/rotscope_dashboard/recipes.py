"""What to paste to connect each framework. A snippet never holds the token itself."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Snippet:
    caption: str
    code: str


@dataclass(frozen=True, slots=True)
class Recipe:
    name: str
    snippets: tuple[Snippet, ...]
    note: str | None = None


def recipes(url: str, has_token: bool) -> list[Recipe]:
    """A recipe for each framework. `url` is the collector's, as the reader's machine reaches it."""
    endpoint = f"export OTEL_EXPORTER_OTLP_ENDPOINT={url}\n"
    endpoint += "export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf\n"
    header = 'export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20$ROTSCOPE_TOKEN"\n'
    header = header if has_token else ""
    return [
        _python(
            "Pydantic AI", url, None, "from pydantic_ai import Agent", "Agent.instrument_all()"
        ),
        _openinference("OpenAI", url, "openai", "OpenAI"),
        _openinference("Anthropic", url, "anthropic", "Anthropic"),
        _openinference("LangChain, LangGraph", url, "langchain", "LangChain"),
        _openinference("OpenAI Agents", url, "openai-agents", "OpenAIAgents"),
        _openinference("smolagents", url, "smolagents", "Smolagents"),
        _openinference("LiteLLM", url, "litellm", "LiteLLM"),
        _python("Strands, Google ADK", url, None, None, None),
        _langfuse(url, has_token),
        _vercel(url, has_token),
        _shell(
            "Claude Code",
            "export CLAUDE_CODE_ENABLE_TELEMETRY=1 OTEL_LOGS_EXPORTER=otlp\n"
            f"export OTEL_LOG_USER_PROMPTS=1 OTEL_LOG_TOOL_DETAILS=1\n{endpoint}"
            + header.replace("%20", " "),  # it sends the header without decoding it
            _transcripts_note("~/.claude/projects"),
        ),
        _codex(url, has_token),
        _shell(
            "Gemini CLI",
            "export GEMINI_TELEMETRY_ENABLED=true GEMINI_TELEMETRY_TRACES_ENABLED=true\n"
            "export GEMINI_TELEMETRY_OTLP_PROTOCOL=http\n"
            f"export GEMINI_TELEMETRY_OTLP_ENDPOINT={url}\n{header}",
            _transcripts_note("~/.gemini/tmp"),
        ),
        _shell(
            "Any OpenTelemetry SDK",
            f"{endpoint}{header}"
            "export OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only\n"
            "export OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental\n"
            "export OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=100000 OTEL_SPAN_EVENT_COUNT_LIMIT=100000\n",
            "The default limit of 128 attributes would drop most of a long conversation.",
        ),
    ]


def _transcripts_note(folder: str) -> str:
    return f"Its transcripts hold more than its telemetry: rotscope import {folder}"


def _python(
    name: str, url: str, package: str | None, imports: str | None, enable_line: str | None
) -> Recipe:
    lines = ["import rotscope", imports, "", f'rotscope.instrument("{url}")', enable_line]
    code = "\n".join(line for line in lines if line is not None)
    install = (Snippet("Install", f"pip install {package}"),) if package else ()
    return Recipe(
        name,
        (*install, Snippet("Before the agent's first call", code)),
        "rotscope must be installed in the agent's environment.",
    )


def _openinference(name: str, url: str, library: str, prefix: str) -> Recipe:
    module = f"openinference.instrumentation.{library.replace('-', '_')}"
    return _python(
        name,
        url,
        f"openinference-instrumentation-{library}",
        f"from {module} import {prefix}Instrumentor",
        f"{prefix}Instrumentor().instrument()",
    )


def _shell(name: str, code: str, note: str) -> Recipe:
    return Recipe(name, (Snippet("In the shell that starts it", code.rstrip()),), note)


def _langfuse(url: str, has_token: bool) -> Recipe:
    secret = '"$ROTSCOPE_TOKEN"' if has_token else "unused"
    return _shell(
        "Langfuse SDK",
        f"export LANGFUSE_BASE_URL={url}\n"
        f"export LANGFUSE_PUBLIC_KEY=rotscope LANGFUSE_SECRET_KEY={secret}",
        "Traces then go to rotscope instead of Langfuse.",
    )


def _vercel(url: str, has_token: bool) -> Recipe:
    headers = "\n  headers: { Authorization: `Bearer ${process.env.ROTSCOPE_TOKEN}` },"
    packages = "@ai-sdk/otel @opentelemetry/sdk-trace-node @opentelemetry/exporter-trace-otlp-http"
    code = f"""\
import {{ registerTelemetry }} from "ai";
import {{ OpenTelemetry }} from "@ai-sdk/otel";
import {{ OTLPTraceExporter }} from "@opentelemetry/exporter-trace-otlp-http";
import {{ NodeTracerProvider, SimpleSpanProcessor }} from "@opentelemetry/sdk-trace-node";

const exporter = new OTLPTraceExporter({{
  url: "{url}/v1/traces",{headers if has_token else ""}
}});
new NodeTracerProvider({{ spanProcessors: [new SimpleSpanProcessor(exporter)] }}).register();
registerTelemetry(new OpenTelemetry());"""
    return Recipe(
        "Vercel AI SDK",
        (Snippet("Install", f"npm install {packages}"), Snippet("Before the first call", code)),
        "For version 7. On 5 and 6, leave out @ai-sdk/otel and registerTelemetry, and pass "
        "experimental_telemetry: { isEnabled: true } to each call.",
    )


def _codex(url: str, has_token: bool) -> Recipe:
    headers = '\nheaders = { Authorization = "Bearer YOUR_TOKEN" }' if has_token else ""
    code = (
        "[otel]\nlog_user_prompt = true\nlog_agent_responses = true\n\n[otel.exporter.otlp-http]\n"
        f'endpoint = "{url}/v1/logs"\nprotocol = "binary"{headers}'
    )
    return Recipe(
        "Codex", (Snippet("In ~/.codex/config.toml", code),), _transcripts_note("~/.codex/sessions")
    )
