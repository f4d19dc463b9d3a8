"""Claude Code conversations with a clock, a cache and counts that follow from their text."""

import json
from datetime import UTC, datetime
from pathlib import Path

from rotscope_analyzers.tokens.estimate import estimate
from support.transcripts import ClaudeLog, jsonl

PROMPT_TOKENS = 15_000
NOON = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()


class Conversation(ClaudeLog):
    def __init__(self, session="s1", folder="/work/shop", clock=NOON, **envelope):
        super().__init__(session, cwd=str(folder), gitBranch="main", **envelope)
        self.clock, self.window, self.cached = clock, PROMPT_TOKENS, 0

    def line(self, kind, **fields):
        stamp = datetime.fromtimestamp(self.clock, UTC).isoformat()
        return super().line(kind, timestamp=stamp, **fields)

    def ask(self, text, **fields):
        self.user(text, **fields)
        self.window += round(estimate(text))
        return self

    def say(self, content):
        self.clock += 10
        size = round(estimate(json.dumps(content)))
        self.reply(content, id=f"{self.envelope['sessionId']}-m{len(self.lines)}", written=size)
        self.lines[-1]["message"]["usage"] |= {
            "cache_read_input_tokens": self.cached,
            "cache_creation_input_tokens": self.window - self.cached - 1,
        }
        self.cached, self.window = self.window - 1, self.window + size
        return self

    def call(self, tool, result, failed=None, **arguments):
        """With a result of None, the log ends before the tool has answered."""
        call_id = f"c{len(self.lines)}"
        self.say([{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}])
        if result is not None:
            self.result(call_id, result, failed)
            self.window += round(estimate(result))
        return self

    def run(self, command, result="", failed=None):
        return self.call("Bash", result, failed, command=command)

    def edit(self, name):
        change = {"old_string": f"rate = {len(self.lines)}", "new_string": "rate = limit"}
        return self.call("Edit", "Updated.", file_path=f"{self.envelope['cwd']}/{name}", **change)

    def read(self, files, lines=200):
        """Each file is about ten tokens a line."""
        for number in range(len(self.lines), len(self.lines) + files):
            text = "".join(f"def price_{number}(cart): return cart[{n}]\n" for n in range(lines))
            self.call("Read", text, file_path=f"{self.envelope['cwd']}/part{number}.py")
        return self

    def pause(self, minutes):
        self.clock += minutes * 60
        self.cached = 0 if minutes > 5 else self.cached
        return self

    def summarise(self, summary):
        self.compact(summary, trigger="manual")
        self.window, self.cached = PROMPT_TOKENS + round(estimate(summary)), PROMPT_TOKENS - 1
        return self

    def save(self, path=None):
        """By default where Claude Code would."""
        name = f"{self.envelope['sessionId']}.jsonl"
        path = Path(path or Path.home() / ".claude/projects/project" / name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(jsonl(self.lines))
        return path


def with_a_break(session="s1", **envelope):
    """A large window, an hour away, and more work."""
    talk = Conversation(session, **envelope).ask("Work out how the cart is priced.").read(40)
    talk.say("The cart is priced part by part.").pause(60)
    return talk.ask("Now check the rest of it.").read(10).say("The rest is priced alike.")
