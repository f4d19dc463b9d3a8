"""Short conversations with a known verdict, as chat messages and as spans."""

import hashlib
import json


def step(number, tool, arguments, result, say=None):
    function = {"name": tool, "arguments": json.dumps(arguments, ensure_ascii=False)}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": say, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": f"call_{number}", "content": result},
    ]


def opening(task):
    return [
        {"role": "system", "content": "You look after the services of a small shop."},
        {"role": "user", "content": task},
    ]


def healthy(steps=4, task="Count the boxes on every shelf."):
    messages = opening(task)
    for n in range(1, steps + 1):
        messages += step(n, "count_shelf", {"shelf": n}, f"Shelf {n} holds {n * 37 % 101} boxes.")
    return [*messages, {"role": "assistant", "content": "I have counted the shelves."}]


def stuck(steps=5, task="Deploy billing to staging.", error="Error: the deploy key has expired"):
    messages = opening(task)
    for n in range(1, steps + 1):
        messages += step(n, "deploy", {"service": "billing"}, error)
    return messages


def poisoned():
    """The agent leaves an item out of a sum at turn 2, and keeps the sum after turn 4."""
    refusal = "Error: the order total is 615, but the payment is 475"
    return [
        *opening("Pay for order A17 with my saved card."),
        *step(1, "get_order", {"order": "A17"}, '{"desk": 320, "chair": 155, "lamp": 140}'),
        *step(2, "calculate", {"expression": "320 + 155"}, "475"),
        {"role": "assistant", "content": "The order comes to $475. Shall I pay it?"},
        {"role": "user", "content": "Yes, go ahead."},
        *step(4, "pay", {"order": "A17", "amount": 475}, refusal),
        *step(5, "pay", {"order": "A17", "amount": 475, "retry": True}, refusal),
        *step(6, "pay", {"order": "A17", "amount": 475, "force": True}, refusal),
    ]


def save(path, messages, model="gpt-4o"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"model": model, "messages": messages}), encoding="utf-8")
    return path


def spans(messages, name, *, one_trace=False):
    """A GenAI span for each call, as OTLP JSON. With `one_trace`, a late root alone has the id."""
    found = []
    for position, message in enumerate(messages):
        if message["role"] == "assistant":
            attributes = {
                "gen_ai.operation.name": "chat",
                "gen_ai.request.model": "gpt-4o",
                "gen_ai.input.messages": json.dumps(messages[:position]),
                "gen_ai.output.messages": json.dumps([message]),
                "gen_ai.usage.input_tokens": str(100 + 20 * position),
            }
            trace = name if one_trace else f"{name} {position}"
            parent = _id(name, 16) if one_trace else ""
            found.append(_span(trace, f"{name} {position}", parent, position, attributes))
    if one_trace:
        found.append(_span(name, name, "", 0, {"gen_ai.conversation.id": name}))
    return found


def mixed_spans():
    """Four conversations: two with a trace for each call, and two with one trace."""
    return [
        *spans(healthy(3), "count"),
        *spans(stuck(), "deploy"),
        *spans(poisoned(), "pay", one_trace=True),
        *spans(healthy(4, "Count the boxes again."), "recount", one_trace=True),
    ]


def save_spans(path, found):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": found}]}]}))
    return path


def _span(trace, span, parent, second, attributes):
    start = (1_760_000_000 + second) * 10**9
    return {
        "traceId": _id(trace, 32),
        "spanId": _id(span, 16),
        "parentSpanId": parent,
        "name": "chat gpt-4o" if second else "agent",
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + (10**8 if second else 10**12)),
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
    }


def _id(text, digits):
    return hashlib.sha256(text.encode()).hexdigest()[:digits]


def save_support_desk(folder):
    """60 chats of two releases, with `outcomes.csv` beside the folder. Late refunds fail."""
    rows = ["file,passed,release"]
    for n in range(60):
        order, is_late = f"A{1000 + n}", n % 15 == 1 if n < 30 else n % 3 == 1
        messages = opening(f"Please refund order {order}.")
        if n % 3 == 0:
            messages += step(1, "get_order", {"order": order}, "Error: 503 Service Unavailable")
        messages += step(2, "get_order", {"order": order}, f'{{"order": "{order}", "total": 40}}')
        late = f"Error: order {order} is past its return date"
        messages += step(3, "refund", {"order": order}, late if is_late else "Refunded.")
        save(folder / f"{n}.json", messages)
        rows.append(f"{folder.name}/{n}.json,{not is_late and n % 20 != 3},1.{n // 30}")
    (folder.parent / "outcomes.csv").write_text("\n".join(rows))
