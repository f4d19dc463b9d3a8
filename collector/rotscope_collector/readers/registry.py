"""Every file format. Where two would recognise an object, the earlier wins."""

from rotscope_collector.readers.base import BinaryReader, Reader
from rotscope_collector.readers.spans import (
    console,
    jaeger,
    langfuse,
    otlp_json,
    otlp_protobuf,
    phoenix,
)
from rotscope_collector.readers.transcripts import (
    atif,
    chat_file,
    claude_code,
    codex,
    copilot_cli,
    cursor,
    gemini_cli,
    opencode,
    pi,
    qwen_code,
)

READERS: tuple[Reader, ...] = (
    Reader("Qwen Code", qwen_code.recognises, qwen_code.read),
    Reader("Claude Code", claude_code.recognises, claude_code.read),
    Reader("Codex", codex.recognises, codex.read),
    Reader("Gemini CLI", gemini_cli.recognises, gemini_cli.read),
    Reader("opencode", opencode.recognises, opencode.read),
    Reader("pi", pi.recognises, pi.read),
    Reader("Copilot CLI", copilot_cli.recognises, copilot_cli.read),
    Reader("Cursor", cursor.recognises, cursor.read),
    Reader("ATIF", atif.recognises, atif.read),
    Reader("OTLP JSON, Tempo", otlp_json.recognises, otlp_json.read),
    Reader("Jaeger", jaeger.recognises, jaeger.read),
    Reader("Phoenix", phoenix.recognises, phoenix.read),
    Reader("OpenTelemetry console output", console.recognises, console.read),
    Reader("Langfuse", langfuse.recognises, langfuse.read),
    Reader("chat messages, mini-swe-agent", chat_file.recognises, chat_file.read),
)
BINARY_READERS: tuple[BinaryReader, ...] = (BinaryReader("OTLP protobuf", otlp_protobuf.read),)
