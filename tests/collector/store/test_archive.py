import json
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from rotscope_collector.responses import Busy
from rotscope_collector.store import archive, digest_index, records
from rotscope_collector.store.chunking import cut_message, cut_text
from rotscope_collector.store.digest_index import DigestIndex
from rotscope_collector.store.entries import request_entries, restore_request
from rotscope_collector.store.records import PieceReader
from rotscope_collector.store.salvage import salvage
from rotscope_collector.store.store import Store
from support.traffic import conversation, request, span

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)
texts = st.lists(st.sampled_from(["},", "\n", "汉", "x" * 127, "y" * 500, "z" * 40_000])).map(
    "".join
)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "store.duckdb", "tests")) as store:
        yield store


def stored_spans(store):
    read = PieceReader(store.archive.pieces).read(store.archive.all())
    return [restore_request("traces", p).resource_spans[0].scope_spans[0].spans[0] for _, p in read]


def piece_bytes(store):
    return store.database.value("SELECT sum(octet_length(data)) FROM pieces")


@seeded
@given(st.lists(texts, max_size=4), st.sampled_from([b"", b"\xfa\x07\x01a", b"\xa3\x06\xa4\x06"]))
def test_pieces_join_to_the_message(values, unknown_fields):
    made = span("s", 0, {f"key.{n}": value for n, value in enumerate(values)})
    for value in values:
        made.events.add().attributes.add().value.array_value.values.add(string_value=value)
    data = made.SerializeToString() + unknown_fields
    assert b"".join(cut_message(data, Span.DESCRIPTOR)) == data


@seeded
@given(texts, texts)
def test_a_text_that_grew_keeps_nearly_all_its_pieces(start, more):
    before, after = (cut_text(t.encode(), 0, len(t.encode())) for t in (start, start + more))
    assert b"".join(after) == (start + more).encode()
    assert after[: len(before[:-1])] == before[:-1]


def test_a_repeated_history_is_stored_once(store):
    spans = conversation("tidy up", 60, padding=200)
    for each in spans:
        store.archive.add(request_entries(request([each])))
    assert piece_bytes(store) < 2 * spans[-1].ByteSize() < sum(s.ByteSize() for s in spans) / 10
    assert stored_spans(store) == spans


def test_a_text_is_stored_once_under_any_key(store):
    text = json.dumps([{"row": n} for n in range(2000)])
    store.archive.add(request_entries(request([span("s", n, {f"k{n}": text}) for n in range(9)])))
    assert piece_bytes(store) < 1.2 * len(text)


def test_a_repeat_adds_nothing_but_a_changed_span_is_kept(store):
    first, changed = span("s", 0, {"state": "open"}), span("s", 0, {"state": "ended"})
    assert store.archive.add(request_entries(request([first, first]))) == 1
    assert store.archive.add(request_entries(request([first, changed]))) == 1
    assert stored_spans(store) == [first, changed]
    assert store.archive.span_count == 1


def test_a_span_that_lost_a_piece_keeps_its_other_fields():
    made = span("s", 0, {key: f"{key}}}," * 2000 for key in "abc"} | {"tokens": 5})
    (entry,) = request_entries(request([made]))
    for lost in range(2, len(entry.pieces)):
        pieces = salvage("traces", [None, *entry.pieces[1:lost], None, *entry.pieces[lost + 1 :]])
        (saved,) = restore_request("traces", pieces).resource_spans[0].scope_spans[0].spans
        assert (saved.span_id, saved.dropped_attributes_count) == (made.span_id, 1)
        assert len(saved.attributes) == 3 and all(a in made.attributes for a in saved.attributes)


def test_reading_survives_a_tiny_cache(store, monkeypatch):
    monkeypatch.setattr(records, "CACHE_BYTES", 1)
    monkeypatch.setattr(records, "BATCH_BYTES", 1)
    monkeypatch.setattr(archive, "PAGE_RECORDS", 3)
    monkeypatch.setattr(archive, "PIECE_ID_RANGE", 16)
    spans = conversation("tidy up", 10, padding=100)
    store.archive.add(request_entries(request(spans)))
    assert stored_spans(store) == spans


@pytest.mark.parametrize("reaches_disk", [False, True])
def test_a_failed_commit_corrupts_nothing(store, monkeypatch, reaches_disk):
    def fail(*_):
        raise Busy("the disk is full")

    spans = conversation("tidy up", 4, padding=100)
    with monkeypatch.context() as patch, pytest.raises(Busy):
        patch.setattr(*((DigestIndex, "add") if reaches_disk else (archive, "append")), fail)
        store.archive.add(request_entries(request(spans[:2])))
    store.archive.add(request_entries(request(spans[::-1])))
    assert sorted(stored_spans(store), key=lambda s: s.start_time_unix_nano) == spans


def test_the_index_finds_digests_before_and_after_a_merge(monkeypatch):
    monkeypatch.setattr(digest_index, "MOST_RECENT", 7)
    # Zero bytes at either end are where fixed-width strings could go wrong.
    ids = {(n * 37 % 256).to_bytes(1).center(16, b"\0"): n for n in range(60)}
    pairs = list(ids.items())
    index = DigestIndex([pairs[:10], pairs[10:20]])
    for pair in pairs[20:50]:
        index.add(dict([pair]))
    assert index.find([*ids, b"\xff" * 16]) == dict(pairs[:50])
    assert len(index) == 50
