"""Conversations written as scripts, one message to a line, with ⏎ for a line break.

=== flag loop origin=1 turn=3 | what the case is about
S: system    U: user    A: assistant    C: tool {"arguments": ...}    R: its result
=== quiet loop,contradiction | a healthy look-alike
"""

import re
from dataclasses import dataclass

from msgspec.structs import replace

from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.readers.chat_run import ChatRun

_HEADER = re.compile(r"(flag|quiet) ([\w, ]+?)(?: origin=(\d+) turn=(\d+))? *\| *(.*)")


@dataclass
class Case:
    flagged: bool
    kinds: list[str]
    origin: int
    turn: int
    about: str
    messages: list[dict]

    def is_found_by(self, finding):
        """Within two turns of where it shows, or spanning that turn from its origin on."""
        spans = self.origin <= finding.turn <= self.turn <= finding.last_turn
        return spans or abs(finding.turn - self.turn) <= 2


def messages(script):
    found, unanswered = [], []
    for number, line in enumerate(filter(None, map(str.strip, script.splitlines()))):
        who, text = line[0], line[2:].removeprefix(" ")
        if who == "C":
            name, _, arguments = text.partition(" ")
            function = {"name": name, "arguments": arguments.replace("⏎", "\\n") or "{}"}
            reply = next(m for m in reversed(found) if m["role"] == "assistant")
            call = {"id": f"call_{number}", "type": "function", "function": function}
            reply.setdefault("tool_calls", []).append(call)
            unanswered.append(call["id"])
            continue
        role = {"S": "system", "U": "user", "A": "assistant", "R": "tool"}[who]
        found.append({"role": role, "content": text.replace("⏎", "\n")})
        if who == "R":
            found[-1]["tool_call_id"] = unanswered.pop(0)
    return found


def cases(path):
    for text in re.split(r"^=== ", path.read_text("utf-8"), flags=re.M)[1:]:
        header, _, script = text.partition("\n")
        verdict, kinds, origin, turn, about = _HEADER.fullmatch(header.strip()).groups()
        kinds = kinds.replace(" ", "").split(",")
        yield Case(
            verdict == "flag", kinds, int(origin or 0), int(turn or 0), about, messages(script)
        )


def chat_run(chat_messages):
    chat = ChatRun()
    chat.extend(chat_messages)
    return chat.run()


def run_of(script, **fields):
    return replace(chat_run(messages(script)), **fields)


def report(script):
    return analyze(run_of(script), AnalysisSettings())


def serious_findings(run_report, *kinds):
    """Its findings at `warning` or above, of these kinds if any are given."""
    found = run_report.findings
    return [f for f in found if f.severity != "info" and (f.kind in kinds or not kinds)]
