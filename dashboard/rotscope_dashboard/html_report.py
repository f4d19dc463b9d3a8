"""A report as one HTML file that needs no server and no network."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping

from htpy import (
    Element,
    Node,
    body,
    div,
    h1,
    head,
    html,
    li,
    meta,
    script,
    section,
    style,
    title,
    ul,
)
from markupsafe import Markup

from rotscope_analyzers.report import VERDICTS, Report, RunReport
from rotscope_analyzers.views.summary import RunSummary, summarize
from rotscope_collector.responses import RunPage
from rotscope_dashboard import assets, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import parts, run_list, verdict
from rotscope_dashboard.panels.run import run_body


def render(report: Report, briefs: Mapping[str, str] | None = None) -> str:
    """The whole HTML file. `briefs` are by run id."""
    ranked = sorted(
        ((summarize(run), run) for run in report.runs),
        key=lambda pair: (pair[0].rank, -pair[0].totals.wasted_tokens),
    )
    summaries = [summary for summary, _ in ranked]
    children: dict[str | None, list[RunSummary]] = defaultdict(list)
    for summary in summaries:
        children[summary.parent_id].append(summary)
    included = {run.id for run in report.runs}
    content = parts.to_html(
        _index(summaries) if len(summaries) != 1 else None,
        bool(report.errors)
        and parts.card(
            "Could not be read",
            ul(".plain")[(li[f"{error.source}: {error.message}"] for error in report.errors)],
        ),
        [
            _run_section(run, children[run.id], included, (briefs or {}).get(run.id))
            for _, run in ranked
        ],
    )
    library = assets.plotly_path().read_text("utf-8") if ranked else ""
    code = f"{assets.read('view.js')}\nactivate(document.body);"
    return str(
        html(lang="en")[
            head[
                meta(charset="utf-8"),
                meta(name="viewport", content="width=device-width, initial-scale=1"),
                meta(
                    http_equiv="Content-Security-Policy",
                    content=_content_security_policy(library, code),
                ),
                title["rotscope report"],
                style[Markup(assets.styles(standalone=True))],
            ],
            body[Markup(content), script[Markup(library)], script(type="module")[Markup(code)]],
        ]
    )


def _content_security_policy(*scripts: str) -> str:
    """A policy that lets the file run its own two scripts and fetch nothing."""
    digests = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return f"default-src 'none'; style-src 'unsafe-inline'; script-src {allowed}"


def _index(runs: list[RunSummary]) -> Node:
    counts = Counter(run.verdict for run in runs)
    return [
        div(".page-head")[
            div(".titles")[
                h1[f"rotscope report on {wording.counted(len(runs), 'run')}"],
                parts.facts(*(f"{counts[name]:,} {name}" for name in VERDICTS if counts[name])),
            ]
        ],
        bool(runs) and div(".card.flush")[run_list.run_table(runs, RunLinks("", standalone=True))],
    ]


def _run_section(
    report: RunReport, children: list[RunSummary], included: set[str], brief: str | None
) -> Element:
    run_links = RunLinks(report.id, standalone=True)
    parent = run_links.run(report.parent_id) if report.parent_id in included else None
    return section(".run", id=run_links.anchor("run"))[
        verdict.run_header(
            wording.title(report.task, report.source), verdict.run_facts(report, parent)
        ),
        run_body(report, run_links, brief, RunPage(children, len(children))),
    ]
