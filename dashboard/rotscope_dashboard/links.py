"""Where things lead: to pages in the dashboard, and to anchors in a report."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import quote, urlencode

from rotscope_analyzers.views.block_text import MAX_QUOTE


def page(path: str, **query: object) -> str:
    """The address of a page. Empty values are left out of the query."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    encoded = urlencode(given, doseq=True, quote_via=quote, errors="replace")
    return f"/{path}?{encoded}" if encoded else f"/{path}"


@dataclass(frozen=True, slots=True)
class RunLinks:
    """The links of one run. A report has no Turn page, so there they stay inside the file."""

    run_id: str
    standalone: bool = False

    def run(self, run_id: str) -> str:
        return f"#run-{quote(run_id)}" if self.standalone else page("run", id=run_id)

    def turn(self, number: int | str, block: int | None = None) -> str | None:
        return None if self.standalone else page("turn", id=self.run_id, turn=number, block=block)

    def conversation(
        self, turn: int | str | None = None, block: int | None = None, quote: str = ""
    ) -> str | None:
        """The conversation at a turn, with the quoted words marked."""
        place = {"block": block, "quote": quote[:MAX_QUOTE], "turn": turn}
        return None if self.standalone else page("conversation", id=self.run_id, **place)

    def follow_belief(self, belief: int, stop: int | None = None) -> str:
        """The conversation with the belief of this index marked, at one of its changes of state."""
        return page("conversation", id=self.run_id, belief=belief, stop=stop)

    def beliefs(self, number: int | str | None = None) -> str | None:
        return None if self.standalone else page("beliefs", id=self.run_id, turn=number)

    def anchor(self, name: str) -> str:
        """An element's id. A report holds many runs, so there it names the run too."""
        return f"{name}-{self.run_id}" if self.standalone else name

    def anchor_link(self, name: str) -> str:
        return f"#{quote(self.anchor(name))}"
