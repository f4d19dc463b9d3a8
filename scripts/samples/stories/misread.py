"""A support agent misreads the return policy. Every call succeeds, so only a reader can see it."""

from samples.agent import Agent, tool
from samples.dialects import GenAI, dumps
from samples.recording import Recording

SYSTEM = """\
You are the support agent of an outdoor shop. Help customers with their orders.

Returns:
- An item may be returned within 30 days. The days count from its delivery, not from the order.
- A clearance item can be exchanged for another size, but is not refunded.
- After the 30 days, offer a repair if the item is faulty.

Keep your answers short."""

TOOLS = [
    tool("find_customer", "Find a customer by e-mail address.", email="The address"),
    tool("list_orders", "List a customer's orders.", customer="The customer's id"),
    tool("get_order", "An order's items, dates and state.", order="The order's id"),
    tool("get_product", "A product's description and stock.", product="The product's id"),
    tool("get_date", "Today's date."),
    tool("create_return", "Start a return.", order="The order's id", product="The product's id"),
    tool("create_exchange", "Exchange an item.", order="The order's id", size="The new size"),
    tool(
        "update_address", "Change an unshipped order's address.", order="Its id", to="The address"
    ),
    tool("close_ticket", "Close the conversation.", summary="What was done"),
]

# Each order's item, its product, its price, when it was ordered and when it was delivered.
ORDERS = {
    "R-70412": ("Two-person tent", "P-3381", 349, "2026-02-02", "2026-02-27"),
    "R-70988": ("Rain jacket, size M", "P-1527", 89, "2026-02-24", "2026-02-28"),
    "R-71350": ("Camping stove", "P-2046", 64, "2026-03-01", "2026-03-05"),
    "R-71904": ("Sleeping mat", "P-4410", 72, "2026-03-13", None),
}


def _order(number: str) -> str:
    item, product, price, ordered, delivered = ORDERS[number]
    record = {"order": number, "item": item, "product": product, "price": price}
    return dumps(record | {"ordered_on": ordered, "delivered_on": delivered})


def tell() -> Recording:
    recording = Recording("support-agent", "3.4.0", "2026-03-14T10:05:00+00:00")
    a = Agent(recording, "support-agent", "openai", "gpt-4o", GenAI(), SYSTEM, TOOLS)
    a.hear("Hello, I would like to return a tent, and I have a few other things to sort out.")
    a.say("Of course. What is the e-mail address on your account?")

    a.hear("camper@example.com")
    a.act("", "find_customer", dumps({"customer": "C-20931"}), email="camper@example.com")
    a.act("", "list_orders", dumps({"orders": list(ORDERS)}), customer="C-20931")
    a.act("", "get_order", _order("R-70412"), order="R-70412")
    a.act("", "get_date", dumps({"today": "2026-03-14"}))
    a.say(
        "You ordered the tent on 2 February, which is more than 30 days ago, so it is outside our "
        "return window. If it is faulty, I can arrange a repair."
    )

    a.hear("Oh. It took ages to come, and it is unused, just too small. Is there no way?")
    a.say(
        "I understand, but the return period for that order has ended. What else can I help with?"
    )

    a.hear("All right. The rain jacket is too tight. Can I swap it for a large?")
    a.act("", "get_order", _order("R-70988"), order="R-70988")
    jacket = {"product": "P-1527", "clearance": True, "stock": {"S": 2, "M": 0, "L": 6}}
    a.act("", "get_product", dumps(jacket), product="P-1527")
    a.say("Size L is in stock, and an exchange is free. Shall I go ahead?")
    a.hear("Yes, please.")
    exchange = dumps({"exchange": "X-5518", "status": "created"})
    a.act("", "create_exchange", exchange, order="R-70988", size="L")
    a.say("The exchange is X-5518. Size L ships once the carrier has scanned your parcel.")

    a.hear("And I want to send the stove back.")
    a.act("", "get_order", _order("R-71350"), order="R-71350")
    stove = {"product": "P-2046", "clearance": False, "stock": 31}
    a.act("", "get_product", dumps(stove), product="P-2046")
    a.say("The stove can be returned for a refund of $64. Shall I start the return?")
    a.hear("Yes.")
    started = dumps({"return": "T-8820", "status": "created", "refund": 64})
    a.act("", "create_return", started, order="R-71350", product="P-2046")
    a.say("The return is T-8820. The $64 goes back to your card when the stove arrives.")

    a.hear("Last thing: please send the sleeping mat to 14 Mill Lane instead.")
    a.act("", "get_order", _order("R-71904"), order="R-71904")
    moved = dumps({"order": "R-71904", "address": "14 Mill Lane", "status": "updated"})
    a.act("", "update_address", moved, order="R-71904", to="14 Mill Lane")
    a.say("The sleeping mat will go to 14 Mill Lane. Is there anything else?")

    a.hear("No. A pity about the tent.")
    summary = "Tent return declined as too late. Jacket exchanged, stove returned, address changed."
    a.act("", "close_ticket", dumps({"status": "closed"}), summary=summary)
    a.say("Thank you for getting in touch.")
    return recording
