"""Small files of opencode, pi, Copilot CLI, Cursor and Qwen Code: a test fails, then an answer."""

TASK, FAILURE, ANSWER = "修好登录", "1 failed", "It still fails."
COMMAND = {"command": "pytest"}
START = 1_772_000_000_000


def opencode_reply(number, window, *parts, **about):
    tokens = {
        "input": 10,
        "output": 30,
        "reasoning": 10,
        "cache": {"read": window - 10, "write": 0},
    }
    info = {"role": "assistant", "modelID": "gpt-4o", "finish": "stop", "cost": 0}
    info |= {"time": {"created": START + number}, "tokens": tokens | {"total": window + 40}}
    return {"info": info | about, "parts": list(parts)}


def opencode(session="o1", *more):
    state = {"status": "completed", "input": COMMAND, "output": FAILURE, "metadata": {"exit": 1}}
    messages = [
        {"info": {"role": "user"}, "parts": [{"type": "text", "text": TASK}]},
        opencode_reply(1, 100, {"type": "tool", "tool": "bash", "callID": "c", "state": state}),
        opencode_reply(2, 150, {"type": "text", "text": ANSWER}),
    ]
    return [{"info": {"id": session, "version": "1"}, "messages": [*messages, *more]}]


def pi_entry(id, parent, role, content, window=None, **fields):
    message = {"role": role, "content": content, **fields}
    if window:
        usage = {"input": 10, "output": 40, "cacheRead": window - 10, "cacheWrite": 0}
        message |= {
            "api": "a",
            "stopReason": "stop",
            "model": "gpt-4o",
            "timestamp": START + window,
        }
        message["usage"] = usage | {"totalTokens": window + 40, "cost": {"total": 0.5}}
    return {"type": "message", "id": id, "parentId": parent, "message": message}


def pi(session="p1", **header):
    call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": COMMAND}
    return [
        {"type": "session", "id": session, "cwd": "/app", **header},
        pi_entry("a", None, "user", TASK),
        pi_entry("b", "a", "assistant", [call], 100),
        pi_entry("c", "b", "toolResult", FAILURE, toolCallId="c", isError=True),
        pi_entry("d", "c", "assistant", [{"type": "text", "text": ANSWER}], 150),
    ]


def copilot_event(kind, agent=None, **data):
    return {"type": kind, "data": data, "agentId": agent}


def copilot_reply(window, agent=None, **data):
    usage = {"inputTokens": window, "outputTokens": 40, "cacheReadTokens": 50, "cost": 1}
    return [
        copilot_event("session.usage_record", agent, usage=usage),
        copilot_event("assistant.message", agent, model="gpt-4o", messageId=f"m{window}", **data),
    ]


def copilot():
    result = {"content": f"{FAILURE}\n<shellId: 7 completed with exit code 1>"}
    return [
        copilot_event("session.start", sessionId="c1"),
        copilot_event("user.message", content=TASK),
        *copilot_reply(
            100, toolRequests=[{"toolCallId": "c", "name": "bash", "arguments": COMMAND}]
        ),
        copilot_event("tool.execution_complete", toolCallId="c", success=True, result=result),
        *copilot_reply(150, content=ANSWER),
    ]


def cursor():
    def line(role, text, *blocks):
        return {"role": role, "message": {"content": [{"type": "text", "text": text}, *blocks]}}

    return [
        line("user", f"<open_files>a.py</open_files>\n<user_query>\n{TASK}\n</user_query>"),
        line("assistant", "[REDACTED]", {"type": "tool_use", "name": "bash", "input": COMMAND}),
        line("assistant", f"{ANSWER}\n\n[REDACTED]"),
    ]


def qwen_line(id, parent, kind, part=None, window=None, **fields):
    line = {"uuid": id, "parentUuid": parent, "sessionId": "q1", "type": kind, **fields}
    if window:  # the thoughts are inside the reply's count, as the total shows
        counts = {"promptTokenCount": window, "candidatesTokenCount": 40, "thoughtsTokenCount": 10}
        line["usageMetadata"] = counts | {"totalTokenCount": window + 40}
    role = "model" if kind == "assistant" else "user"
    return line | ({"message": {"role": role, "parts": [part]}} if part else {})


def qwen():
    call, output = {"id": "c", "name": "bash"}, {"output": f"{FAILURE}\nExit Code: 1"}
    return [
        qwen_line("a", None, "user", {"text": TASK}),
        qwen_line("b", "a", "assistant", {"functionCall": call | {"args": COMMAND}}, 100),
        qwen_line("c", "b", "tool_result", {"functionResponse": call | {"response": output}}),
        qwen_line("d", "c", "assistant", {"text": ANSWER}, 150),
    ]


def samples():
    return {make.__name__: make() for make in (opencode, pi, copilot, cursor, qwen)}
