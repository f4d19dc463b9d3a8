"""The process that makes a snapshot. It takes up the analysis where the last one left it."""

from __future__ import annotations

import gc
import os
import pickle
import re
import sys
import traceback
from contextlib import suppress

import msgspec
from msgspec.structs import replace

if __name__ == "__main__":
    gc.disable()  # before the imports: it lives for under a second

from rotscope import cache, settings
from rotscope.batch.job import Job, make_job
from rotscope.coding_agents import notes
from rotscope.coding_agents.snapshot import LatestEvent, Snapshot, SnapshotRequest
from rotscope_analyzers.analysis import Analysis
from rotscope_analyzers.model import Block, Part, Run
from rotscope_collector.errors import InputError, RotscopeError
from rotscope_collector.messages.shell_results import gemini_result
from rotscope_collector.readers import NotATrace, Source, read

_TURNS_BETWEEN_SAVES = 10
_RECENT_BLOCKS = 40
_VARYING_TEXT = re.compile(r"[\d\s.]+")  # times, process ids and layout


def make_snapshot(request: bytes) -> bytes:
    asked = msgspec.json.decode(request, type=SnapshotRequest)
    log = os.fsdecode(asked.log)
    job = make_job(settings.load(os.fsdecode(asked.config) if asked.config else None))
    if (run := _read_run(log)) is None:
        return msgspec.json.encode(Snapshot())
    analysis = _resume(run, job, cache.CacheEntry("analysis", log), asked.stamp)
    run = _with_result(run, asked.newest)
    analysis.update(run)
    report = analysis.report()
    snapshot = Snapshot(
        agent=run.agent,
        outlook=report.outlook,
        loops=[] if _has_moved_on(run, asked.newest) else notes.loops(report),
        false_claims=notes.false_claims(report),
        to_keep=notes.to_keep(run, report),
        lost_rules=notes.lost_rules(run, report, asked.newest.compacted),
    )
    return msgspec.json.encode(snapshot)


def _read_run(log: str) -> Run | None:
    """The newest main run in the file, or else its newest of any kind."""
    source = Source(log)
    try:
        reading = read(source)
    except InputError as error:
        # A log opens with lines of bookkeeping, which no reader knows on their own.
        if isinstance(error, NotATrace) and source.load().lstrip()[:1] in (b"", b"{"):
            return None
        raise InputError(f"{log}: {error}") from None
    runs = reading.runs
    if reading.records:
        from rotscope_collector.assembly import RecordParser, assemble

        record_parser = RecordParser()
        runs = assemble(filter(None, (record_parser.parse(each, log) for each in reading.records)))
    return max(
        reversed(runs),
        key=lambda run: (run.kind == "main", run.turns[-1].info.started_at or 0),
        default=None,
    )


def _resume(run: Run, job: Job, entry: cache.CacheEntry, stamp: bytes) -> Analysis:
    """An analysis of the run's settled turns. The newest may still be half written.

    An analysis starts again by itself if the run does not continue the one that it has seen.
    """
    settled = replace(run, turns=run.turns[:-1], tail=())
    stamp += str(hash("a saved analysis holds hashes like this one")).encode()
    saved = entry.load(stamp)
    turns, analysis = (
        pickle.loads(saved) if saved else ((), Analysis(job.settings, custom=job.customization()))
    )
    is_current = settled.turns[: len(turns)] == turns
    analysis.update(settled)
    if len(settled.turns) - len(turns) * is_current >= _TURNS_BETWEEN_SAVES:
        analysis.report()
        with suppress(pickle.PicklingError, AttributeError, TypeError, RecursionError):
            entry.save(stamp, pickle.dumps((settled.turns, analysis), pickle.HIGHEST_PROTOCOL))
    return analysis


def _with_result(run: Run, newest: LatestEvent) -> Run:
    """The run with the result that a hook was given, if the log has only the call so far."""
    tool, call_id = newest.tool, newest.call_id
    if tool is None:
        return run
    answered = {block.part.call_id for block in run.tail}
    waiting = [
        block.part
        for block in run.turns[-1].output
        if block.part.category == "tool_calls" and block.part.call_id not in answered
    ]
    matching = [p for p in waiting if p.call_id == call_id] or [
        p for p in waiting if p.name == tool
    ]
    if len(matching) != 1:
        return run
    result = Part("tool_results", newest.result, tool, matching[0].call_id, newest.is_error)
    if run.agent == "gemini-cli":
        result = gemini_result(result)
    block = Block(max(block.id for block in run.blocks()) + 1, len(run.turns), result)
    return replace(run, tail=(*run.tail, block))


def _has_moved_on(run: Run, newest: LatestEvent) -> bool:
    """True if Codex, whose log lacks the newest call, got an answer that it has not had of late."""
    if run.agent != "codex" or newest.tool is None:
        return False
    recent = [block.part for block in run.blocks()][-_RECENT_BLOCKS:]
    if newest.call_id and any(part.call_id == newest.call_id for part in recent):
        return False
    answer = _VARYING_TEXT.sub("", newest.result)
    results = (
        _VARYING_TEXT.sub("", part.text) for part in recent if part.category == "tool_results"
    )
    return not any(answer in result and (answer or len(result) < 100) for result in results)


def main() -> None:
    try:
        sys.stdout.buffer.write(make_snapshot(sys.stdin.buffer.read()))
        code = 0
    except RotscopeError as error:
        print(error, file=sys.stderr)
        code = 2
    except Exception:
        traceback.print_exc()
        code = 1
    sys.stdout.flush()
    os._exit(code)  # spares freeing every object, a tenth of the time


if __name__ == "__main__":
    main()
