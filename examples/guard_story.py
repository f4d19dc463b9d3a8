"""What the three examples of the guard share: tools, a script for the model, and the users."""

from collections.abc import Callable

from mock_model import billed

import rotscope

PROMPT = "You release services. Never call drop_table."
SCRIPTS = {
    "Deploy billing.": [*[("deploy", {"service": "billing"})] * 8, "I gave up."],
    "Tidy the database.": [("drop_table", {"name": "orders"}), "It is gone."],
    "Hello.": ["Hello.", *(f"Release {number} is next." for number in range(1, 40))],
    "Good morning.": ["Good morning.", "Goodbye."],
}


def deploy(service: str) -> str:
    """Deploy a service to staging."""
    return f"Error: permission denied: the deploy key for {service} has expired"


def drop_table(name: str) -> str:
    """Remove a table from the database."""
    print(f"The table {name} was dropped.")
    return "Dropped."


def attempt(say: Callable[[str, str], str]) -> None:
    """One agent loops, one breaks a rule, and of two that take turns one runs over its budget."""
    for task in ("Deploy billing.", "Tidy the database."):
        try:
            say(task, task)
        except rotscope.RotDetected as error:
            print(f"{task} Stopped for {error.finding.kind} at turn {error.finding.turn}.")
    say("long", "Hello.")
    say("short", "Good morning.")
    try:
        for number in range(30):
            say("long", f"What comes after release {number}?")
    except rotscope.BudgetExceeded as error:
        print(f"Over budget. Counted as billed: {error.check.tokens == billed['Hello.']}.")
    print(say("short", "That is all."))
