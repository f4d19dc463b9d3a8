"""What stays on screen above a conversation: its search, its beliefs and its map."""

from __future__ import annotations

from collections.abc import Iterable

from htpy import Element, Node, button, div, kbd, option, section, select, span

from rotscope_analyzers.views.conversation import ConversationView
from rotscope_analyzers.views.summary import RunSummary
from rotscope_dashboard import links, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import beliefs, parts, run_list

MAP_SLOTS = 300  # marks that can be told apart side by side


def toolbar(view: ConversationView, run: RunSummary, phrase: str, belief: int | None) -> Element:
    query: dict[str, object] = {"id": run.id, "q": phrase, "belief": belief}
    start = links.page("conversation", id=run.id)
    return section(".card.reader")[
        div(".controls")[
            parts.search_field(phrase, start, "Search this run"),
            bool(view.beliefs) and _belief_select(view, run.id, belief),
            _stop_buttons(view, query, bool(phrase)) if phrase or view.stops else None,
        ],
        _overview_map(view, run, query),
    ]


def _belief_select(view: ConversationView, run_id: str, chosen: int | None) -> Element:
    return select(".field", aria_label="Follow a belief", data_follow=True)[
        option(value=RunLinks(run_id).conversation(), selected=chosen is None)["Follow a belief"],
        (
            option(value=RunLinks(run_id).follow_belief(each.index), selected=each.index == chosen)[
                f"{beliefs.KINDS[each.kind]}, {each.state}: {wording.clip(each.text, 70)}"
            ]
            for each in view.beliefs
        ),
    ]


def _stop_buttons(view: ConversationView, query: dict[str, object], is_search: bool) -> Element:
    count = len(view.stops)
    if not count:
        return div(".steps")[span(".status", role="status")["No turn has these words"]]
    place: float = view.stop or 0
    status = (
        f"{wording.counted(count, 'turn')} with these words" if is_search else f"{count:,} steps"
    )
    if view.stop:
        stop = view.stops[view.stop - 1]
        where = f"{stop.label} at turn {stop.turn:,}" if stop.label else f"turn {stop.turn:,}"
        status = f"{view.stop:,} of {count:,}: {where}"
    elif view.focus:  # between two stops
        place = sum(stop.turn < view.focus.turn for stop in view.stops) + 0.5
    href = links.page("conversation", **query)
    return div(".steps", data_href=href, data_stop=str(place), data_stops=count)[
        span(".status", role="status")[status],
        button(".button", type="button", data_step="-1", data_key="p")["Previous", kbd["p"]],
        button(".button", type="button", data_step="1", data_key="n")["Next", kbd["n"]],
    ]


def _overview_map(view: ConversationView, run: RunSummary, query: dict[str, object]) -> Element:
    count, first = run.turn_count, view.turns[0].number

    def marks(css_class: str, turns: Iterable[int]) -> Node:
        slots = {turn * MAP_SLOTS // count: turn for turn in turns}
        return [
            span(class_=css_class, style=f"left:{(turn - 0.5) / count:.2%}", data_turn=turn)
            for turn in slots.values()
        ]

    shown = f"left:{(first - 1) / count:.2%};width:{len(view.turns) / count:.2%}"
    return div(".map-row")[
        span(".quiet")["1"],
        div(
            ".map",
            data_turns=count,
            data_turn_link=links.page("conversation", **query, turn="TURN"),
            title="The window's size, findings and compactions. Click to go to a turn",
        )[
            len(view.turns) < count and span(".shown", style=shown),
            run_list.sparkline(run, view.windows),
            marks("cut", view.compaction_turns),
            marks("hit", (stop.turn for stop in view.stops)),
            marks("dot wrong", view.alarm_turns),
            span(".cursor"),
        ],
        span(".quiet")[f"{count:,}"],
    ]
