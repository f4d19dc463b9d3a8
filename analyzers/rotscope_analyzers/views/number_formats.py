"""Numbers as they are shown to people, in the terminal and in the dashboard alike."""

from __future__ import annotations


def tokens(count: float, estimated: bool = False) -> str:
    scale, unit = (1e6, "M") if count >= 999_500 else (1e3, "k")
    short = f"{count / scale:,.{1 if count < 99.95 * scale else 0}f}{unit}"
    return "~" * bool(estimated and count) + (f"{count:,.0f}" if count < 10_000 else short)


def dollars(amount: float, estimated: bool = False) -> str:
    return "~" * bool(estimated and amount) + f"${amount:,.{4 if 0 < amount < 0.01 else 2}f}"


def spend(count: int, amount: float | None, estimated: bool = False) -> str:
    """Tokens, with their price when it is known."""
    price = "" if amount is None else f", {dollars(amount)}"
    return f"{tokens(count, estimated)} tokens{price}"


def counted(count: int, noun: str) -> str:
    """The count with its noun: "1 run", "2 runs"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
