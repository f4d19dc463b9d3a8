import gzip
import json

import pytest
import zstandard

from rotscope_collector.errors import InputError
from rotscope_collector.readers import NotATrace, decoding, json_stream, read_bytes
from support.transcripts import all_runs, category_and_text, chat, jsonl, one_of_each, span_files

FILES = one_of_each() | span_files()


def pretty(data, separator="\n"):
    return separator.join(
        json.dumps(json.loads(line), indent=2) for line in data.splitlines()
    ).encode()


def numbers_as_strings(data):
    return jsonl(json.loads(line, parse_int=str, parse_float=str) for line in data.splitlines())


SAVED = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "utf-16 without a mark": lambda data: data.decode().encode("utf-16-be"),
    "utf-32": lambda data: data.decode().encode("utf-32"),
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n\n"),
    "pretty": pretty,
    "pretty and joined": lambda data: pretty(data, ""),
    "one line": lambda data: data.replace(b"\n", b""),
    "array": lambda data: b"[" + b",".join(data.splitlines()) + b"]",
    "banner": lambda data: b"[INFO] exporting {1} run\n$ cat trace\n" + data,
    "fenced": lambda data: b"```json\n" + data + b"```\n",
    "numbers as strings": numbers_as_strings,
    "gzip": gzip.compress,
    "zstd frames": lambda data: zstandard.compress(data[:99]) + zstandard.compress(data[99:]),
    "gzip members": lambda data: gzip.compress(data[:99]) + gzip.compress(data[99:]),
}


def essence(data):
    return [
        (
            run.id,
            run.warnings,
            category_and_text(run.blocks()),
            [turn.info.usage for turn in run.turns],
        )
        for run in all_runs(data)
    ]


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("kind", FILES)
def test_however_it_was_saved_it_reads_the_same(kind, way):
    clean = jsonl(FILES[kind])
    assert essence(SAVED[way](clean)) == essence(clean) != []


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("gbk", "请读一下配置文件"), ("big5", "請讀一下設定檔"), ("cp1252", "Un café très fort")],
)
def test_a_windows_code_page_is_read_with_a_warning(encoding, text):
    messages = [{"role": "assistant", "content": text}]
    (run,) = read_bytes(jsonl(messages).decode().encode(encoding), "a").runs
    assert category_and_text(run.blocks()) == [f"assistant: {text}"]
    assert "not UTF-8" in run.warnings[0]


def test_broken_lines_are_counted_and_their_neighbours_kept():
    line = jsonl([chat()])
    data = line + b'{"messages":\n' + line + b"\0\0junk\n" + line + line[:-9]
    runs = read_bytes(data, "a").runs
    assert len(runs) == 3
    assert runs[0].warnings == ("Skipped 3 broken lines (lines 2, 4, 6).",)


def test_what_strict_json_forbids_but_python_writes_is_read():
    data = b'[{"role": "assistant", "content": "a\\ud83d \\ud83d\\ude00\t", "score": NaN}]'
    assert category_and_text(read_bytes(data, "a").runs[0].blocks()) == ["assistant: a\ufffd 😀\t"]


def test_gzip_that_is_cut_short_gives_what_came_before():
    runs = read_bytes(gzip.compress(jsonl([chat()] * 3))[:-8], "a").runs
    assert len(runs) == 3
    assert "cut short" in runs[0].warnings[0]


def test_a_chat_without_a_reply_says_so():
    reading = read_bytes(b'[{"role": "user", "content": "Hi."}]', "a")
    assert (reading.runs, reading.warnings) == ([], ["The file holds no model call."])


@pytest.mark.parametrize(
    ("data", "kind", "message"),
    [
        (b" \n", NotATrace, "is empty"),
        (b'{"name": "app", "role": "admin"}', NotATrace, "known format .*Claude Code"),
        (b'{"a": 1, oops}', NotATrace, "known format"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", NotATrace, "known format"),
        (b"PK\x03\x04", NotATrace, "zip; unpack it"),
        (b"\x1f\x8b\x08junk junk junk", decoding.DamagedFile, "damaged gzip"),
        (
            pretty(jsonl([chat()])).replace(b'"user"', b"user"),
            InputError,
            "not valid JSON: line 17",
        ),
        (b"[" * 201 + b"1" + b"]" * 201, InputError, "limit of 200 levels"),
        (b"[" * 100_000, InputError, "limit of 200 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusal(data, kind, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_bytes(data, "a")
    assert type(refusal.value) is kind


@pytest.mark.parametrize(
    ("module", "limit", "data", "message"),
    [
        (decoding, "MAX_BYTES", gzip.compress(b"{}" * 99), "1 GiB"),
        (decoding, "_MAX_BUFFERED_BYTES", gzip.compress(b"0" * 2**22), "500 times"),
        (json_stream, "MAX_LINES", b"{}\n" * 200, "lines for one file"),
        (json_stream, "MAX_SKIPPED_LINES", b"{}\n" + b"x\n" * 200, "lines that are not JSON"),
    ],
    ids=["size", "ratio", "lines", "skipped"],
)
def test_limit(monkeypatch, module, limit, data, message):
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(InputError, match=message):
        read_bytes(data, "a")


def test_a_few_words_of_chinese_decide_the_encoding_of_a_long_english_file():
    messages = [{"role": "user", "content": "Carry on."}] * 9_999 + [
        {"role": "assistant", "content": "好的"}
    ]
    (run,) = read_bytes(jsonl(messages).decode().encode("gbk"), "a").runs
    assert category_and_text(run.turns[0].output) == ["assistant: 好的"]


def test_a_character_that_a_crash_cut_costs_only_its_own_line():
    line = jsonl([{"role": "assistant", "content": "请读一下配置文件，然后告诉我端口。"}])
    (run,) = read_bytes(line + line[:36] + b"\n" + line, "a").runs
    assert set(category_and_text(run.blocks())) == {"assistant: 请读一下配置文件，然后告诉我端口。"}
    assert run.warnings == (
        "Some bytes are not UTF-8 and were replaced.",
        "Skipped 1 broken line (line 2).",
    )


@pytest.mark.parametrize("padding", ["", " "])
def test_a_wide_character_may_lie_across_the_end_of_the_sniffed_head(padding):
    text = padding + "😀" * 2000
    data = jsonl([{"role": "assistant", "content": text}]).decode().encode("utf-16")
    assert read_bytes(data, "a").runs[0].turns[0].output[0].part.text.strip() == text.strip()
