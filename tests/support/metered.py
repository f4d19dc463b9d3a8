"""Runs whose sizes, counts and cache hits a test can state outright."""

from random import Random

from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.builder import RunBuilder
from rotscope_analyzers.model import Part, TurnInfo, Usage
from rotscope_analyzers.settings import AnalysisSettings, ModelSettings
from rotscope_analyzers.tokens.meter import Meter

# Round prices: a token costs $1 to send, $0.10 from the cache, $2 to cache and $5 to write.
SETTINGS = AnalysisSettings(
    models={
        "round": ModelSettings(
            input=1e6, output=5e6, cache_read=1e5, cache_write=2e6, window=100_000
        )
    }
)
WORDS = "order stock ledger parcel route driver depot invoice margin season forecast crate".split()  # noqa: SIM905


def prose(words, seed=0):
    return " ".join(Random(seed).choices(WORDS, k=words))


class Metered:
    """Every part states its size, and each call's count is their sum plus `unseen`."""

    def __init__(self, *opening, model="round", unseen=0, cached=False):
        self.builder = RunBuilder()
        self.builder.add(opening or [Part("user", "Plan the deliveries.", tokens=100)])
        self.model, self.unseen, self.cached = model, unseen, cached
        self.clock = 1_770_000_000

    def call(self, *output, cache_read=None, cache_write=None, counted=True, **info):
        turns = self.builder.turns
        if cache_read is None and self.cached:
            cache_read = (turns[-1].info.usage.input_tokens or 0) if turns else 0
        total = sum(block.part.tokens or 0 for block in self.builder.window) + self.unseen
        usage = Usage(total, sum(p.tokens or 0 for p in output), cache_read, cache_write)
        self.clock += 10
        info = {"model": self.model, "started_at": self.clock, **info}
        self.builder.record_turn(output, TurnInfo(usage if counted else Usage(), **info))
        return self

    def fetch(self, tokens, text=None, tool="lookup", category="tool_results", page=None, **call):
        """A turn that calls a tool, in no tokens, and the result."""
        number = len(self.builder.turns) + 1
        arguments = f'{{"page": {page or number}}}'
        self.call(Part("tool_calls", arguments, tool, f"c{number}", tokens=0), **call)
        text = text or f"Page {number}: {prose(30, number)}"
        return self.add(Part(category, text, call_id=f"c{number}", tokens=tokens))

    def work(self, turns, tokens=100):
        for _ in range(turns):
            self.fetch(tokens)
        return self

    def add(self, *parts):
        self.builder.add(parts)
        return self

    def compact(self):
        self.builder.compact(lambda block: False)
        return self.add(Part("summary", "The deliveries are half planned.", tokens=100))

    def run(self):
        return self.builder.build("run")

    def result(self, turn):
        """The id of the block that a turn's call returned."""
        blocks = self.run().blocks()
        return max(block.id for block in blocks if block.part.call_id == f"c{turn}")

    def meter(self, settings=SETTINGS):
        return metered(self.run(), settings)

    def findings(self, kind, settings=SETTINGS):
        """Also checks that every quote is in the turn that it cites."""
        run = self.run()
        report = analyze(run, settings)
        assert not [w for w in report.warnings if not w.startswith("The price of")]
        found = [finding for finding in report.findings if finding.kind == kind]
        for item in (item for finding in found for item in finding.evidence):
            texts = [block.part.text for block in run.blocks() if block.turn == item.turn]
            texts.append(run.turns[item.turn - 1].info.error or "")
            assert any(item.quote.strip("…") in " ".join(text.split()) for text in texts), item
        return found

    def severities(self, kind, settings=SETTINGS):
        return [finding.severity for finding in self.findings(kind, settings)]


def metered(run, settings=SETTINGS):
    meter = Meter(settings)
    for turn in run.turns:
        meter.add(turn)
    return meter
