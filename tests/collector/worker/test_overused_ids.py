"""Unrelated chats under one id are analysed, and deleted, one at a time."""

import json
from itertools import chain

import pytest

from rotscope_collector.assembly import incremental, shared_ids
from support.traffic import conversation, local, span, stored_bytes


@pytest.fixture(autouse=True)
def few_chats_overuse_an_id(monkeypatch):
    monkeypatch.setattr(shared_ids, "MAX_CHATS_PER_ID", 3)


def chat(number, shared):
    task = f"ticket-{number}."
    spans = conversation(task, 2)
    (asked,) = json.loads(spans[1].attributes[4].value.string_value)[0]["parts"]
    ran = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "shell",
        "gen_ai.tool.call.arguments": json.dumps(asked["arguments"]),
        "gen_ai.tool.call.result": f"the notes on {task}",
    }
    spans.append(span(task, 2, ran))
    if shared == "root":
        spans.append(request := span(task, -1, {"http.route": task}))
        for each in spans:
            each.parent_span_id = b"the root" if each is request else request.span_id
    for each in spans:
        each.start_time_unix_nano += number * 100 * 10**9
        each.end_time_unix_nano += number * 100 * 10**9
        if shared == "conversation":
            each.attributes.add(key="gen_ai.conversation.id").value.string_value = "default"
        else:
            each.trace_id = b"one for them all"
    return spans


@pytest.mark.parametrize("shared", ["conversation", "trace", "root"])
@pytest.mark.parametrize("together", [False, True])
def test_chats_under_one_id_get_partitions_of_their_own(tmp_path, monkeypatch, shared, together):
    chats = [chat(number, shared) for number in range(7)]
    with local(tmp_path) as service:
        for spans in [list(chain(*chats[:6]))] if together else chats[:6]:
            service.send(spans)
    sizes, find = [], incremental.find_threads
    monkeypatch.setattr(incremental, "find_threads", lambda *a: sizes.append(len(a[0])) or find(*a))
    with local(tmp_path) as service:
        for each in chats[6]:
            service.send([each])
        runs = service.listed()
        warning = shared_ids.WARNINGS["conversation" if shared == "conversation" else "trace"]
        assert [(run.turn_count, service.run(run.id).warnings) for run in runs] == [
            (2, [warning])
        ] * 7
        assert max(sizes) == len(chats[6])

        for number in (1, 6):
            (run,) = service.listed(q=f"ticket-{number}.")
            assert service.delete(run.id).runs == [run.id]
        assert (service.stats().runs, service.stats().spans) == (5, 5 * len(chats[0]))
    assert b"ticket-1." not in stored_bytes(tmp_path / "store.duckdb")
