"""What the pages say of the judge's review of a run."""

from __future__ import annotations

from htpy import Element, Node, code, p, pre

from rotscope_analyzers.judge.review import coverage_line
from rotscope_analyzers.report import RunReport
from rotscope_collector.responses import ReviewCost
from rotscope_dashboard import wording

_SETTINGS = (
    '[judge]\ncommand = "claude-code"  # or "codex" or "gemini"; or url and model, for an API'
)


def coverage_note(report: RunReport) -> Element | None:
    line = coverage_line(report)
    return p(".quiet")[line] if line else None


def offer(report: RunReport, destination: str) -> Element:
    """The invitation to have `destination` review the run."""
    what = "the new turns" if report.review else "this run"
    return p[
        f"Have {destination} read a digest of {what}, for the wrong beliefs that no rule can see."
    ]


def how_to_set_a_model(report: RunReport) -> Node:
    return [
        p[
            "A model of yours can read a run for the wrong beliefs that no rule can see. ",
            "Name it in ",
            code["rotscope.toml"],
            " in your config folder, and start ",
            code["rotscope serve"],
            " again:",
        ],
        pre(".text")[_SETTINGS],
        p(".quiet")["Or, once: ", code[f"rotscope review {report.id} --command claude-code"]],
    ]


def price(cost: ReviewCost) -> Element:
    if not cost.requests:
        return p["There is nothing new to send."]
    size = wording.spend(cost.input_tokens, cost.usd, estimated=True)
    unknown = " Its price is unknown." * (cost.usd is None)
    return p[f"This sends {size} to {cost.destination}, with secrets redacted.{unknown}"]


def waiting(destination: str) -> Element:
    return p(role="status")[f"Waiting for {destination}. Its findings will appear on this page."]
