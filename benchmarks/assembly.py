"""CPU time from OTLP bodies to runs, beside that of parsing: python benchmarks/assembly.py"""

import time
from collections import Counter, defaultdict

import load

from rotscope_collector.assembly import RecordParser, assemble, links
from rotscope_collector.telemetry import otlp

WORKLOADS = ((20, 100), (2000, 3), (1, 500))  # conversations, turns


def floor(body):
    """Parse the request and read every attribute once."""
    for resource in otlp.request_from_protobuf(body, "traces").resource_spans:
        for scope in resource.scope_spans:
            for span in scope.spans:
                for attribute in span.attributes:
                    _ = attribute.key, attribute.value.string_value


def measure(conversations, turns):
    seconds, record_parser, groups = Counter(), RecordParser(), defaultdict(list)

    def timed(stage, work, *arguments):
        began = time.process_time()
        result = work(*arguments)
        seconds[stage] += time.process_time() - began
        return result

    def decode(body):
        return list(otlp.records(otlp.request_from_protobuf(body, "traces")))

    for body in load.bodies(load.spans(conversations, turns)):
        timed("floor", floor, body)
        for parsed in timed(
            "record", list, map(record_parser.parse, timed("decode", decode, body))
        ):
            groups[parsed.group].append(parsed)
    timed("links", list, map(links, groups.values()))
    runs = timed("assemble", assemble, [parsed for group in groups.values() for parsed in group])
    assert [len(run.turns) for run in runs] == [turns] * conversations
    return seconds


if __name__ == "__main__":
    for conversations, turns in WORKLOADS:
        seconds = measure(conversations, turns)
        ratio = (seconds["record"] + seconds["assemble"]) / seconds["floor"]
        stages = ", ".join(f"{stage} {spent:.2f} s" for stage, spent in seconds.items())
        print(
            f"{conversations} x {turns} turns: {stages}; record and assemble {ratio:.1f}x the floor"
        )
