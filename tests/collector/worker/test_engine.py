import random

import pytest

from rotscope_analyzers.analysis import Analysis, analyze_all
from rotscope_analyzers.settings import AnalysisSettings, Thresholds
from rotscope_collector.assembly import RecordParser, assemble, incremental
from rotscope_collector.store import results
from rotscope_collector.store.entries import request_entries
from rotscope_collector.store.feed import Feed
from rotscope_collector.store.records import PieceReader
from rotscope_collector.telemetry.otlp import records
from rotscope_collector.worker import engine, partitions, run_analyzer, trace_group
from rotscope_collector.worker.crash_marker import CrashMarker
from rotscope_collector.worker.decoding import Decoder
from rotscope_collector.worker.fingerprint import fingerprint
from support.traffic import chat, conversation, local, request


def in_batch(spans):
    runs = assemble(list(map(RecordParser().parse, records(request(spans)))))
    reports = analyze_all(runs, AnalysisSettings())
    return {run.id: (run, report) for run, report in zip(runs, reports, strict=True)}


def stored(service):
    return {run.id: service.queries.open(run.id) for run in service.listed()}


@pytest.mark.parametrize("forgetful", [False, True])
def test_order_repeats_and_memory_do_not_change_the_result(tmp_path, monkeypatch, forgetful):
    monkeypatch.setattr(results, "PAGE_TURNS", 2)
    monkeypatch.setattr(results, "SLICE_BYTES", 400)
    monkeypatch.setattr(run_analyzer, "SHORT_TURNS", 0)
    monkeypatch.setattr(incremental, "MIN_CALLS", 5)
    monkeypatch.setattr(trace_group, "LARGE_GROUP", 2)
    if forgetful:
        monkeypatch.setattr(partitions, "HARD_WEIGHT_LIMIT", 0)
        monkeypatch.setattr(partitions, "RECENT_PARTITIONS", 1)
        monkeypatch.setattr(engine, "MOST_WAITING_WEIGHT", 1500)
    spans = [
        *conversation("Build it", 7, loops=True, one_trace=False),
        *conversation("Read the notes", 7, one_trace=False),
        *conversation("整理笔记", 5),
    ]
    shuffled = random.Random(forgetful).sample(spans * 2, 2 * len(spans))
    with local(tmp_path) as service:
        for start in range(0, len(shuffled), 3):
            service.send(shuffled[start : start + 3])
        assert stored(service) == in_batch(spans)
        assert service.stats().runs == 3


def test_an_old_id_leads_to_the_run_that_took_it_over(tmp_path):
    spans = conversation("Read the notes", 5, one_trace=False)
    ids = []
    with local(tmp_path) as service:
        for each in reversed(spans):
            service.send([each])
            ids += [run.id for run in service.listed()]
    with local(tmp_path, fingerprint="a later release") as service:
        assert service.wait_for_analysis().runs == 1
        assert len(set(ids)) == 5
        assert {service.run(id).id for id in ids} == {ids[-1]}


def test_a_growing_run_is_not_decoded_or_analysed_from_its_start(tmp_path, monkeypatch):
    spans = conversation("Read the notes", 15)
    with local(tmp_path) as service:
        service.send(spans[:14])
        decoded, parse = [], RecordParser.parse
        monkeypatch.setattr(RecordParser, "parse", lambda *a: decoded.append(a) or parse(*a))
        monkeypatch.setattr(run_analyzer, "Analysis", None)
        service.send(spans[14:])
        assert len(decoded) == 1
        assert service.listed()[0].turn_count == 15


def test_one_more_turn_rewrites_little_of_a_long_run(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "SLICE_BYTES", 1000)
    monkeypatch.setattr(results, "PAGE_TURNS", 2)
    spans, saved, save = conversation("Read the notes", 100), [], Feed.save
    monkeypatch.setattr(Feed, "save", lambda *a: saved.extend(a[1].runs) or save(*a))
    with local(tmp_path) as service:
        service.send(spans[:-1])
        service.send(spans[-1:])
        assert stored(service) == in_batch(spans)
    whole, added = (sum(map(len, run.parts.values())) for run in saved)
    assert added < whole / 5


def test_a_call_weighs_as_much_as_its_new_text(tmp_path):
    with local(tmp_path) as service:
        archive = service.store.archive
        archive.add(request_entries(request(conversation("Read it", 4, padding=10_000))))
        decoder = Decoder(PieceReader(archive.pieces), CrashMarker())
        for _ in range(2):  # the second time is as when a dropped partition is loaded again
            weights = [item.weight for item in decoder.decode(archive.all())]
            assert all(90_000 <= weight < 130_000 for weight in weights[1:])


def test_a_file_that_keeps_growing_is_not_held_in_every_version(tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "HARD_WEIGHT_LIMIT", 0)
    held, latest = [], engine.latest_versions
    monkeypatch.setattr(engine, "latest_versions", lambda r: held.append([*r]) or latest(held[-1]))
    with local(tmp_path) as service:
        for turns in (10, 11, 12):
            service.import_bytes(chat("the trip", turns), "trip.jsonl")
            service.wait_for_analysis()
        assert [len(versions) for versions in held] == [1, 1, 1]
        assert [run.turn_count for run in service.listed()] == [12]


def test_a_save_is_refused_if_a_dead_workers_came_in_first(tmp_path):
    with local(tmp_path) as service:
        successor = Feed(service.store)
        successor.start()
        service.send(conversation("Read the notes"))
        with pytest.raises(results.Stale):
            successor.save(results.Results(results.Position(2)))
        assert successor.start()[0].live == 4


def test_pending_is_zero_only_when_all_is_analysed(tmp_path):
    with local(tmp_path) as service:
        service.store.archive.add(request_entries(request(conversation("Read the notes"))))
        assert (service.stats().pending, service.stats().runs) == (4, 0)
        assert (service.wait_for_analysis().pending, service.stats().runs) == (0, 1)


def test_other_settings_rebuild_spans_and_files_alike(tmp_path):
    usual, lenient = AnalysisSettings(), AnalysisSettings(thresholds=Thresholds(loop_repeats=50))
    with local(tmp_path, fingerprint=fingerprint(usual, 60)) as service:
        service.import_bytes(chat("the trip", 2), "trip.jsonl")
        service.send(conversation("Build it", 6, loops=True))
        assert service.listed()[0].verdict == "stuck"
    with local(tmp_path, fingerprint=fingerprint(usual, 60)) as service:
        assert service.stats().pending == 0
    with local(tmp_path, settings=lenient, fingerprint=fingerprint(lenient, 60)) as service:
        assert service.stats().pending == 7
        assert service.wait_for_analysis().runs == 2
        assert not service.listed(verdicts=["stuck"])


@pytest.mark.parametrize(
    ("owner", "name"),
    [(Analysis, "update"), (incremental, "find_threads"), (RecordParser, "parse")],
)
def test_a_conversation_that_breaks_the_analysis_spoils_only_itself(
    tmp_path, monkeypatch, owner, name
):
    real = getattr(owner, name)

    def breaking(*arguments):
        if "cursed" in repr(arguments):
            raise RecursionError("too deep")
        return real(*arguments)

    monkeypatch.setattr(owner, name, breaking)
    with local(tmp_path) as service:
        service.send([*conversation("cursed", 1), *conversation("Read the notes")])
        healthy, broken = service.listed()
        assert (healthy.verdict, broken.verdict) == ("clean", "unknown")
        assert "RecursionError: too deep" in service.run(broken.id).warnings[-1]
        assert service.stats().pending == 0


def test_a_short_run_that_grows_is_analysed_from_its_start_only_twice(tmp_path, monkeypatch):
    spans, begun = conversation("Read the notes", 6), []
    monkeypatch.setattr(
        run_analyzer, "Analysis", lambda *a, **k: begun.append(a) or Analysis(*a, **k)
    )
    with local(tmp_path) as service:
        for span in spans:
            service.send([span])
        assert stored(service) == in_batch(spans)
    assert len(begun) == 2
