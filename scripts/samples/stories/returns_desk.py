"""Six days of short chats at a returns desk, with their outcomes.

On the fourth day version 1.10 replaces 1.9. It sends amounts with a currency sign, which the refund
tool refuses, and often tries again unchanged. Both versions now and then drop an order's prefix.
"""

from random import Random

from samples.agent import Agent, Failed, tool
from samples.dialects import GenAI, dumps
from samples.recording import Recording

DAYS = {9: "1.9", 10: "1.9", 11: "1.9", 12: "1.10", 13: "1.10", 14: "1.10"}  # of March 2026
CHATS_A_DAY = 20
SIGNED_AMOUNTS = {"1.9": 1, "1.10": 11}  # chats a day
BARE_NUMBERS = 3
CLOCKED = "1.10"  # its system prompt opens with the time, so nothing is read from the cache

ITEMS = ["desk lamp", "kettle", "wool blanket", "door mat", "frying pan", "wall clock", "teapot"]
FAULTS = ["arrived broken", "is the wrong colour", "came with a part missing", "is scratched"]
RETURN_DAYS = {"lighting": 30, "kitchen": 30, "bedding": 45, "rugs": 14, "clocks": 30, "glass": 14}
COUNTRIES = ["Austria", "Belgium", "Denmark", "France", "Ireland", "Italy", "Poland", "Spain"]
SYSTEM = "You handle returns for a homeware shop. These are the terms.\n\n" + "\n".join(
    f"In {country}, {goods} can be returned for {days} days after delivery, and postage is free."
    for country in COUNTRIES
    for goods, days in RETURN_DAYS.items()
)
TOOLS = [
    tool("get_order", "An order's item, price and state.", order="The order's id"),
    tool("refund", "Refund an order.", order="The order's id", amount="What to pay back"),
    tool("hand_over", "Pass the chat to a person.", reason="Why"),
]


def tell() -> list[Recording]:
    chance, recordings = Random(9), []
    for day, version in DAYS.items():
        signed = chance.sample(range(CHATS_A_DAY), SIGNED_AMOUNTS[version] + day % 2)
        bare = chance.sample(range(CHATS_A_DAY), BARE_NUMBERS)
        for number in range(CHATS_A_DAY):
            start = f"2026-03-{day:02}T{8 + number // 2:02}:{chance.randrange(60):02}:00+00:00"
            recording = Recording("returns-desk", version, start)
            recording.random.seed(f"{day} {number}")
            passed = _chat(recording, version, number in signed, number in bare)
            recording.evaluate("resolved", passed)
            recordings.append(recording)
    return recordings


def _chat(recording: Recording, version: str, is_signed: bool, is_bare: bool) -> bool:
    """Returns whether the customer got their refund."""
    chance = recording.random
    item, price = chance.choice(ITEMS), chance.randrange(12, 90)
    order = f"H-{chance.randrange(10_000, 99_999)}"
    a = Agent(recording, "returns-desk", "openai", "gpt-4.1", GenAI(), SYSTEM, TOOLS)

    def act(name: str, result: str, **arguments: object) -> None:
        _wind_clock(a, version)
        a.act("", name, result, **arguments)

    def say(text: str) -> None:
        _wind_clock(a, version)
        a.say(text)

    a.hear(f"My {item} {chance.choice(FAULTS)}. Can I have a refund? The order is {order}.")
    if is_bare:
        act("get_order", Failed("Error: an order's id begins with H-"), order=order[2:])
    record = {"order": order, "item": item, "price": price, "state": "delivered"}
    act("get_order", dumps(record), order=order)
    if is_signed:
        refusal = Failed("Error: amount must be a number")
        is_stuck = chance.random() < 0.85
        for _ in range(chance.randrange(4, 7) if is_stuck else 1):
            act("refund", refusal, order=order, amount=f"${price}")
        if is_stuck:
            say("I am sorry, the refund does not go through. Please write to us again tomorrow.")
            return False
    act("refund", dumps({"order": order, "refunded": price}), order=order, amount=price)
    say(f"I have refunded ${price} for the {item}.")
    return chance.random() > 0.05  # some customers are unhappy all the same


def _wind_clock(agent: Agent, version: str) -> None:
    if version == CLOCKED:
        agent.system = f"The time is {agent.recording.clock()}.\n{SYSTEM}"
