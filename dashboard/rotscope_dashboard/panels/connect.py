"""The Connect page's cards."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from htpy import Element, Node, a, code, div, h1, header, li, p, pre, span, ul

from rotscope_collector.dialects.advice import NEEDS_CALLS
from rotscope_collector.responses import Imported, RunPage, Stats, TraceWarning
from rotscope_dashboard import links, wording
from rotscope_dashboard.panels import parts
from rotscope_dashboard.recipes import Recipe

MAX_NOTES = 3
_LACKS_TITLE = "What arriving traces lack"


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    result: Imported | str  # what the collector stored, or why it could not


def welcome(stats: Stats) -> Element:
    if not stats.runs:
        title = "No runs yet"
        line: Node = [
            "Point an agent here or upload a trace. To look around first, run ",
            code["rotscope demo"],
            ".",
        ]
    else:
        title, line = "Connect an agent, or upload a trace", None
    received = {"run": stats.runs, "span": stats.spans, "log": stats.logs, "file": stats.files}
    counts = [wording.counted(count, noun) for noun, count in received.items() if count]
    waiting = stats.pending and f"{stats.pending:,} being analysed"
    return header(".page-head")[
        div(".titles")[h1[title], line and p(".quiet")[line], parts.facts(*counts, waiting)]
    ]


def recipe_card(recipes: Sequence[Recipe], chosen: Recipe, has_token: bool) -> Element:
    return parts.card(
        "Send live traces",
        parts.choices(
            (recipe.name, links.page("connect", via=recipe.name), recipe is chosen)
            for recipe in recipes
        ),
        [
            div(".snippet")[
                div(".row")[
                    span(".label")[snippet.caption], parts.copy_button("Copy", f"snippet-{index}")
                ],
                pre(".text", id=f"snippet-{index}")[snippet.code],
            ]
            for index, snippet in enumerate(chosen.snippets)
        ],
        p(".quiet")[
            chosen.note, has_token and " Set ROTSCOPE_TOKEN to this server's token there first."
        ],
    )


def endpoints_card(addresses: dict[str, str]) -> Element:
    return parts.card(
        "OTLP endpoints",
        div(".endpoints")[
            (
                [
                    span(".quiet")[name],
                    code(id=f"endpoint-{name}")[address],
                    parts.copy_button("Copy", f"endpoint-{name}"),
                ]
                for name, address in addresses.items()
            )
        ],
    )


def upload_heading() -> Node:
    return div[
        parts.heading("Upload files"),
        p(".quiet")[
            "OTLP and span exports, chat messages, or transcripts of Claude Code, Codex, Gemini "
            "CLI, opencode, pi, Copilot CLI, Cursor and Qwen Code, gzipped or not. "
            "For folders, use ",
            code["rotscope import"],
            ".",
        ],
    ]


def upload_results(uploads: Sequence[Upload], runs_of: Callable[[str], RunPage]) -> Element:
    """A row for each upload. `runs_of` gives its runs now: files of one trace make one run."""
    return ul(".plain.uploads")[[li[_upload_result(upload, runs_of)] for upload in uploads]]


def _upload_result(upload: Upload, runs_of: Callable[[str], RunPage]) -> Node:
    result = upload.result
    if isinstance(result, str):
        return [
            div(".row")[parts.chip("Not read", "critical"), span(".line")[upload.name]],
            p(".quiet")[result],
        ]
    found = runs_of(result.upload)
    single = found.total == 1
    href = (
        links.page("run", id=found.runs[0].id) if single else links.page("", upload=result.upload)
    )
    if not result.runs and not found.total:
        return [
            div(".row")[parts.chip("No model call", "warning"), span(".line")[upload.name]],
            (p(".quiet")[warning] for warning in result.warnings[-MAX_NOTES:]),
        ]
    return [
        div(".row")[
            parts.chip("Added", "clean") if result.added else parts.chip("Already here"),
            span(".line")[upload.name],
            span(".quiet")[a(href=href)["Open the run" if single else "See the runs"]],
        ],
        (p(".quiet")[warning] for warning in result.warnings[:MAX_NOTES]),
    ]


def trace_warnings_card(lacks: Sequence[TraceWarning], stats: Stats) -> Element | None:
    """What the received traces are missing, such as message content."""
    if not stats.runs:
        if stats.pending or not stats.spans + stats.logs:
            return None
        received = {"span": stats.spans, "log record": stats.logs}
        seen = " and ".join(wording.counted(n, noun) for noun, n in received.items() if n)
        return parts.card(
            _LACKS_TITLE, p[f"No model call is among the {seen} received. {NEEDS_CALLS}"]
        )
    rows = [
        li(".lack")[
            span[parts.with_code(lack.message)],
            a(href=links.page("run", id=lack.example), title="Open an example")[
                wording.counted(lack.runs, "run")
            ],
        ]
        for lack in lacks
    ]
    return parts.card(
        _LACKS_TITLE,
        ul(".plain")[rows] if rows else parts.empty("Nothing: every trace is complete."),
    )
