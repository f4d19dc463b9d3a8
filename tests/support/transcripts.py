"""Small files in the shape of each transcript format."""

import json

from rotscope_collector.assembly import RecordParser, assemble
from rotscope_collector.readers import read_bytes
from support import agent_samples


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def runs_of_json_lines(records, name="trace.jsonl"):
    return read_bytes(jsonl(records), name).runs


def run_of_json_lines(records, name="trace.jsonl"):
    (run,) = runs_of_json_lines(records, name)
    return run


def category_and_text(items):
    """Parts or blocks as "category: text"; a star marks what the harness wrote."""
    parts = [getattr(item, "part", item) for item in items]
    return [f"{part.category}{'*' * part.injected}: {part.text}" for part in parts]


def user_texts(run):
    parts = [block.part for block in run.blocks()]
    return [part.text for part in parts if part.category == "user" and not part.injected]


def say(role, content, **fields):
    return {"role": role, "content": content, **fields}


def call(call_id, name="read", **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return say("assistant", None, tool_calls=[{"id": call_id, "function": function}])


def chat():
    return {
        "model": "gpt-4o",
        "tools": [{"type": "function", "function": {"name": "read"}}],
        "messages": [
            say("system", "Be brief."),
            say("user", "请读一下配置文件"),
            call("c1", path="app.toml"),
            say("tool", "port = 80", tool_call_id="c1"),
            say("assistant", "端口是 80。", usage={"prompt_tokens": 90, "completion_tokens": 7}),
        ],
    }


class ClaudeLog:
    """Each method appends a line, by default a child of the last, and gives its uuid."""

    def __init__(self, session="s1", **envelope):
        self.lines, self.last = [], None
        self.envelope = {"sessionId": session, "version": "2.1.9", **envelope}

    def line(self, kind, **fields):
        uuid = f"{self.envelope['sessionId']}-{self.envelope.get('agentId')}-{len(self.lines)}"
        head = {"type": kind, "uuid": uuid, "parentUuid": self.last}
        self.lines.append(head | self.envelope | {"timestamp": "2026-03-01T10:00:00Z"} | fields)
        self.last = uuid
        return uuid

    def user(self, content, **fields):
        return self.line("user", message=say("user", content), **fields)

    def reply(self, content, id=None, window=100, written=50, model="claude-opus-4-6", **fields):
        usage = {"input_tokens": 1, "cache_read_input_tokens": window - 1, "output_tokens": written}
        message = say(
            "assistant", content, id=id or f"m{len(self.lines)}", model=model, usage=usage
        )
        return self.line("assistant", message=message, **fields)

    def use(self, call_id, name="Bash", arguments=None, **fields):
        block = {"type": "tool_use", "id": call_id, "name": name, "input": arguments or {}}
        return self.reply([block], **fields)

    def result(self, call_id, text, is_error=None, **fields):
        block = {
            "type": "tool_result",
            "tool_use_id": call_id,
            "content": text,
            "is_error": is_error,
        }
        return self.user([block], **fields)

    def queue(self, operation, content=None):
        self.lines.append({"type": "queue-operation", "operation": operation, "content": content})

    def compact(self, summary, **metadata):
        links = {"parentUuid": None, "logicalParentUuid": self.last}
        self.line("system", subtype="compact_boundary", compactMetadata=metadata, **links)
        self.user(summary, isCompactSummary=True)


class CodexLog:
    def __init__(self, thread="t1", **meta):
        self.lines, self.total = [], 0
        self.line("session_meta", id=thread, base_instructions={"text": "Be brief."}, **meta)
        self.line("turn_context", model="gpt-5")

    def line(self, kind, **payload):
        self.lines.append({"timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload})

    def message(self, role, text):
        content = [{"type": "input_text", "text": text}]
        self.line("response_item", type="message", role=role, content=content)

    def prompt(self, text):
        self.message("user", text)
        self.line("event_msg", type="user_message", message=text)

    def use(self, call_id, output):
        self.line("response_item", type="function_call", name="sh", arguments="{}", call_id=call_id)
        self.line("response_item", type="function_call_output", call_id=call_id, output=output)

    def count(self, window, spent=None):
        self.total += window if spent is None else spent
        last = {"input_tokens": window, "cached_input_tokens": 10, "reasoning_output_tokens": 30}
        usage = {"last_token_usage": last, "total_token_usage": {"input_tokens": self.total}}
        self.line("event_msg", type="token_count", info=usage | {"model_context_window": 9000})

    def answer(self, text, window):
        self.message("assistant", text)
        self.count(window)


def gemini_message(id, content, window=None, **fields):
    if window is None:
        return {"id": id, "type": "user", "content": content}
    tokens = {"input": window, "output": 5, "thoughts": 2, "cached": 3}
    return {"id": id, "type": "gemini", "content": content, "tokens": tokens, **fields}


def gemini_call(output, status="success"):
    result = [{"functionResponse": {"id": "c1", "name": "sh", "response": {"output": output}}}]
    return [{"id": "c1", "name": "sh", "args": {}, "result": result, "status": status}]


def atif(*steps, **fields):
    numbered = [{"step_id": number, **step} for number, step in enumerate(steps, 1)]
    agent = {"name": "pilot", "version": "2", "model_name": "gpt-4o"}
    return {
        "schema_version": "ATIF-v1.7",
        "session_id": "s",
        "agent": agent,
        "steps": numbered,
    } | fields


def atif_step(message, window=None, result=None, **fields):
    step = {"source": "agent", "message": message, **fields}
    if window:
        step["metrics"] = {"prompt_tokens": window, "completion_tokens": 4, "cached_tokens": 2}
    if result:
        step["tool_calls"] = [{"tool_call_id": result, "function_name": "sh", "arguments": {}}]
        step["observation"] = {"results": [{"source_call_id": result, "content": result}]}
    return step


def one_of_each():
    """The records of one file in each format, with most of what the format can hold."""
    claude = ClaudeLog()
    claude.user("<command-name>/fix</command-name>\n<command-args>修好登录</command-args>")
    claude.user("Find the cause first.", isMeta=True)
    fork = claude.use("t1", arguments={"command": "pytest"})
    claude.queue("enqueue", "and be quick")
    claude.queue("remove")
    claude.result("t1", "1 failed<system-reminder>Careful.</system-reminder>", True)
    claude.line("attachment", attachment={"type": "nested_memory", "content": {"content": "Tabs."}})
    claude.reply("It fails.")
    claude.user("Again.", parentUuid=fork)
    claude.reply("Still.")
    claude.line(
        "system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": ["t1"]}
    )
    claude.compact("So far: a test fails.", preservedSegment={"headUuid": fork, "tailUuid": fork})
    claude.reply("Done.")

    codex = CodexLog()
    codex.prompt("修好登录")
    codex.line("response_item", type="reasoning", summary=[])
    codex.use("c1", "Process exited with code 1\nOutput:\n1 failed")
    codex.count(100)
    codex.prompt("Again.")
    codex.answer("Still.", 150)
    codex.line("event_msg", type="thread_rolled_back", num_turns=1)
    codex.line("compacted", message="A test fails.", replacement_history=[say("user", "修好登录")])
    codex.answer("Done.", 60)

    asked = gemini_message("1", "修好登录")
    gemini = [
        {"sessionId": "g", "projectHash": "p"},
        asked,
        gemini_message("2", "Trying.", 100, toolCalls=gemini_call("Exit Code: 1")),
        gemini_message("3", "Still.", 120, thoughts=[{"subject": "Hm", "description": "why"}]),
        {"$rewindTo": "3"},
        {"$set": {"messages": [asked]}},
        gemini_message("4", "Done.", 50),
    ]
    cut = {"context_management": {"type": "compaction", "boundary": "replace"}}
    trajectory = atif(
        {"source": "user", "message": "修好登录"},
        atif_step("Trying.", 100, "1 failed"),
        {"source": "system", "observation": {"results": [{"content": "It fails."}]}, "extra": cut},
        atif_step("Done.", 50),
        subagent_trajectories=[atif(atif_step("Found.", 10))],
    )
    shell = [say("user", "Fix it."), say("assistant", "Look.\n```bash\nls\n```")]
    shell += [say("user", "<returncode>0</returncode>\na.py"), say("assistant", "Done.")]
    return {
        "chat": [chat()],
        "shell": shell,
        "claude": claude.lines,
        "codex": codex.lines,
        "gemini": gemini,
        "atif": [trajectory],
        **agent_samples.samples(),
    }


def span_files():
    """The same model call as each tracing tool exports it."""
    messages, trace, span = chat()["messages"], "ab" * 16, "cd" * 8
    start, iso = 1_772_000_000, "2026-02-25T06:13:20Z"
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.usage.input_tokens": 90,
        "gen_ai.input.messages": json.dumps(messages[:-1]),
        "gen_ai.output.messages": json.dumps(messages[-1:]),
    }
    pairs = [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": value}}
        for key, value in attributes.items()
    ]
    otlp = {
        "traceId": trace,
        "spanId": span,
        "startTimeUnixNano": start * 10**9,
        "attributes": pairs,
    }
    tags = [
        {"key": key, "type": "int64" if isinstance(value, int) else "string", "value": value}
        for key, value in attributes.items()
    ]
    jaeger = {
        "traceID": trace,
        "spanID": span,
        "startTime": start * 10**6,
        "duration": 5,
        "tags": tags,
    }
    context = {"trace_id": f"0x{trace}", "span_id": f"0x{span}"}
    generation = {
        "id": span,
        "traceId": trace,
        "type": "GENERATION",
        "startTime": iso,
        "model": "gpt-4o",
    }
    generation |= {"input": messages[:-1], "output": messages[-1], "usageDetails": {"input": 90}}
    row = {
        "context.trace_id": trace,
        "context.span_id": span,
        "start_time": iso,
        "span_kind": "LLM",
    }
    row |= {
        "attributes.llm.input_messages": [{"message.role": "user", "message.content": "Port?"}],
        "attributes.llm.output_messages": [{"message": {"role": "assistant", "content": "80."}}],
        "attributes.llm.token_count.prompt": 90,
        "attributes.session.id": None,
    }
    return {
        "phoenix": [row],
        "otlp": [{"resourceSpans": [{"scopeSpans": [{"spans": [otlp]}]}]}],
        "jaeger": [{"data": [{"traceID": trace, "spans": [jaeger], "processes": {}}]}],
        "console": [
            {"context": context, "start_time": iso, "attributes": attributes, "events": []}
        ],
        "langfuse": [{"trace": {"id": trace}, "observations": [generation]}],
    }


def all_runs(data, name="trace"):
    """A file's runs, whether it is a transcript or holds spans."""
    reading = read_bytes(data, name)
    parsed_records = filter(None, map(RecordParser().parse, reading.records))
    return reading.runs + assemble(list(parsed_records))
