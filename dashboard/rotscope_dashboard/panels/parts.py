"""Small pieces that many panels use."""

from __future__ import annotations

from collections.abc import Iterable

from htpy import Element, Node, a, button, code, div, h2, header, input, mark, nav, p, section, span

from rotscope_analyzers.model import Category
from rotscope_analyzers.report import Verdict
from rotscope_dashboard import links, wording
from rotscope_dashboard.links import RunLinks


def to_html(*nodes: Node) -> str:
    """The nodes as HTML. Lone surrogates, which UTF-8 cannot hold, become question marks."""
    return str(div(".rs")[nodes]).encode("utf-8", "replace").decode()


def tone(name: str) -> str:
    """An inline style that gives an element, and all in it, the colour of a verdict or category."""
    return f"--tone:var(--{name})"


def link(href: str | None, *content: Node, class_: str | None = None) -> Element:
    return (a(href=href, class_=class_) if href else span(class_=class_))[content]


def turn_link(
    run_links: RunLinks, number: int, block: int | None = None, quote: str = ""
) -> Element:
    return link(run_links.conversation(number, block, quote), f"Turn {number:,}", class_="turn")


def marked(text: str, spans: Iterable[tuple[int, int]]) -> list[Node]:
    """The text with these spans of characters highlighted."""
    nodes: list[Node] = []
    done = 0
    for start, end in sorted(spans):
        if end > done:
            nodes += [text[done:start], mark[text[max(start, done) : end]]]
            done = end
    return [*nodes, text[done:]]


def with_code(text: str) -> list[Node]:
    """Our own sentence, with what stands between backticks set as code."""
    return [code[piece] if n % 2 else piece for n, piece in enumerate(text.split("`"))]


def search_field(phrase: str, href: str, placeholder: str) -> Node:
    """A search box. Typing leads to `href`, with the words as its `q`."""
    labels = {"placeholder": placeholder, "aria_label": placeholder}
    return input(".field", type="search", value=phrase, data_search=href, data_key="/", **labels)


def chip(text: str, colour: str = "muted", hint: str | None = None) -> Element:
    """A small coloured label, with `hint` as its tooltip."""
    return span(".chip", style=tone(colour), title=hint)[text]


def verdict_chip(verdict: Verdict) -> Element:
    return chip(verdict.capitalize(), verdict, wording.VERDICT_MEANINGS[verdict])


def swatch(category: Category) -> Element:
    return span(".swatch", style=tone(category))


def legend_entry(mark: Node, *label: Node) -> Element:
    return span(".key")[mark, label]


def glyph(character: str, colour: str) -> Element:
    return span(".glyph", style=f"color:{colour}")[character]


def facts(*items: Node) -> Element:
    """A quiet line of details; those that are missing are left out."""
    return div(".facts")[(span[item] for item in items if item)]


def card(title: str, *content: Node, aside: Node = None, id: str | None = None) -> Element:
    return section(".card", id=id)[header[h2[title], aside and div(".aside")[aside]], content]


def heading(title: str) -> Element:
    """The title of a card that Streamlit draws, because it holds widgets."""
    return h2(".card-title")[title]


def empty(text: Node) -> Element:
    return p(".empty")[text]


def notice(title: str, *content: Node, colour: str = "unknown") -> Element:
    return section(".notice", style=tone(colour), role="status")[h2[title], content]


def stat(label: str, value: Node, detail: Node = None) -> Element:
    return div(".stat")[div(".label")[label], div(".value")[value], div(".detail")[detail]]


def meter(share: float, colour: str | None = None) -> Element:
    """A bar that is filled to a share between 0 and 1."""
    bar = span(style=f"width:{min(max(share, 0), 1):.1%}")
    return span(".meter", style=colour and tone(colour))[bar]


def copy_button(label: str, target: str, primary: bool = False) -> Element:
    """A button that copies the text of the element whose id is `target`."""
    return button(class_=["button", {"primary": primary}], type="button", data_copy=target)[label]


def action(label: str, name: str, subject: str, pressed: bool | None = None) -> Element:
    """A button that calls the `on_action` of its panel with the name and the subject."""
    state = None if pressed is None else str(pressed).lower()
    return button(
        ".button.small", type="button", data_action=f"{name} {subject}", aria_pressed=state
    )[label]


def clamp_offset(offset: int, size: int, total: int) -> int:
    """The offset, or that of the last page if it lies past the end."""
    return offset if offset < total else max(total - 1, 0) // size * size


def pager(
    offset: int, size: int, total: int, path: str, query: dict[str, object], nouns: str
) -> Element | None:
    if total <= size:
        return None
    earlier = links.page(path, **query, offset=max(offset - size, 0) or None) if offset else None
    later = links.page(path, **query, offset=offset + size) if offset + size < total else None
    return nav(".pager")[
        span[f"{offset + 1:,}–{min(offset + size, total):,} of {total:,} {nouns}"],
        link(earlier, "Previous", class_="button"),
        link(later, "Next", class_="button"),
    ]


def choices(entries: Iterable[tuple[Node, str, bool]]) -> Element:
    """A row of links, each given as (label, address, whether it is the chosen one)."""
    return nav(".choices")[
        (
            a(".button", href=href, aria_current=chosen and "true")[label]
            for label, href, chosen in entries
        )
    ]


def tabs(entries: Iterable[tuple[str, str | None]], current: str) -> Element:
    return nav(".tabs")[
        (a(href=href, aria_current=name == current and "page")[name] for name, href in entries)
    ]
