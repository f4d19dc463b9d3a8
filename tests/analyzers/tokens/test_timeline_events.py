import pytest

from rotscope_analyzers.model import Part
from rotscope_analyzers.tokens.meter import Meter
from support.metered import SETTINGS, Metered, metered


def events(script):
    found = script.meter().events()
    return [(e.kind, e.turn, e.tokens, e.trigger and e.trigger.quote) for e in found]


@pytest.mark.parametrize(
    ("category", "kind"),
    [("skills", "skill_load"), ("memory", "memory_read"), ("retrieved", "retrieval")],
)
def test_a_load_is_reported_once_with_the_call_that_asked_for_it(category, kind):
    script = Metered().fetch(700, category=category).work(2)
    assert events(script) == [(kind, 2, 700, '{"page": 1}')]


def test_documents_that_come_with_a_question_are_one_retrieval():
    documents = [Part("retrieved", name, name, tokens=300) for name in ("退货.md", "运费.md")]
    script = Metered(*documents, Part("user", "台灯能退吗？", tokens=9)).call()
    assert events(script) == [("retrieval", 1, 600, "台灯能退吗？")]
    assert script.meter().events()[0].summary == "Retrieved 2 documents: 退货.md, 运费.md"


def test_a_list_of_skills_is_not_a_load():
    assert events(Metered(Part("skills", "Available: pdf, xlsx", tokens=50)).call()) == []


@pytest.mark.parametrize(
    ("tool", "arguments", "writes"),
    [
        ("saveMemory", '{"text": "prefers tea"}', True),
        ("memory", '{"command": "create", "path": "/memories/tea.txt"}', True),
        ("Edit", '{"file_path": "/repo/AGENTS.md", "old": "a", "new": "b"}', True),
        ("search_memory", '{"query": "tea"}', False),
        ("memory", '{"command": "view", "path": "/memories"}', False),
        ("Read", '{"file_path": "/repo/AGENTS.md"}', False),
        ("Edit", '{"file_path": "/repo/memory/pool.c", "old": "a", "new": "b"}', False),
        ("update_memory_limit", '{"megabytes": 512}', False),
    ],
)
def test_writes_to_memory(tool, arguments, writes):
    script = Metered().call(Part("tool_calls", arguments, tool, "c1", tokens=20))
    assert events(script) == [("memory_write", 1, 20, arguments)] * writes


def test_a_compaction_is_not_also_an_eviction():
    script = Metered().work(3, 1_000).compact().call()
    assert events(script) == [("compaction", 4, 2_000, "The deliveries are half planned.")]


def test_trimmed_history_is_an_eviction():
    script = Metered().work(3, 1_000)
    script.builder.evict(lambda block: block.part.call_id == "c1")
    assert events(script.call()) == [("eviction", 4, 1_000, "Plan the deliveries.")]


def test_a_rewritten_system_prompt_is_no_eviction():
    script = Metered(Part("system", "It is 09:00.", tokens=9)).call()
    script.builder.sync([Part("system", "It is 09:01.", tokens=9)])
    assert events(script.call()) == []


@pytest.mark.parametrize(("counted", "kinds"), [(True, ["eviction"]), (False, [])])
def test_a_drop_that_the_trace_does_not_explain_needs_a_real_count(counted, kinds):
    script = Metered(unseen=30_000).call()
    script.unseen = 10_000
    assert [kind for kind, *_ in events(script.call(counted=counted))] == kinds


def test_rewinds_and_errors():
    script = Metered().work(3, 1_000)
    script.builder.rewind(1)
    script.add(Part("user", "Try another way.", tokens=5)).call(error="Overloaded")
    assert events(script) == [("rewind", 4, 1_995, "Try another way."), ("error", 4, 0, None)]
    assert [t.abandoned for t in script.meter().turns(script.run())] == [False, True, True, False]


def test_reporting_after_every_turn_changes_nothing():
    write = Part("tool_calls", '{"text": "prefers tea, and no milk in it"}', "saveMemory", "m1")
    run = Metered().work(2, 1_000).call(write).work(2).compact().call().run()
    meter = Meter(SETTINGS)
    for turn in run.turns:
        meter.add(turn)
        reported = meter.events(), meter.turns(run)
    assert reported == (metered(run).events(), metered(run).turns(run))
    assert [event.kind for event in reported[0]] == ["memory_write", "compaction"]
