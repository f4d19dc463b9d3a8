"""Say when a page shows only part of what is stored."""

from __future__ import annotations

from htpy import Element, p

from rotscope_collector.responses import Stats
from rotscope_dashboard.panels import parts

FEW_RECORDS = 50  # so many wait for a moment all the time, while agents run


def notice(stats: Stats) -> Element | None:
    """A notice if the collector has a problem or analysis is behind; else None."""
    if stats.problem:
        sentence = f"{stats.problem[:1].upper()}{stats.problem[1:]}.".replace("`", "")
        return parts.notice("The collector needs attention", p[sentence], colour="critical")
    if not _is_behind(stats):
        return None
    return parts.notice(
        "Analysis is under way",
        p[
            f"{stats.pending:,} of the stored spans, logs and files are still to be analysed."
            " Until then, runs may be missing here or show their earlier reports."
        ],
    )


def _is_behind(stats: Stats) -> bool:
    """True if many records are pending, or what may be a tenth of a store of files."""
    records = stats.spans + stats.logs + stats.files
    return stats.pending > FEW_RECORDS or (stats.files > 0 and stats.pending > records // 10)
