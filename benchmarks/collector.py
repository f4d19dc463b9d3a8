"""What the collector costs, and how quickly it answers. docs/benchmarks.md explains each trial.

python benchmarks/collector.py [long short latency turn others scaling busy growth reads]
"""

import multiprocessing
import statistics
import sys
import time

import load
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from serving import serve

from rotscope_collector.client import Client


def floor(bodies):
    """The CPU seconds that it takes to parse the bodies and read every attribute once."""
    began = time.process_time()
    for body in bodies:
        for span in (
            ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans
        ):
            for pair in span.attributes:
                _ = pair.key, pair.value.string_value
    return time.process_time() - began


def cost(conversations, turns):
    bodies = list(load.bodies(load.spans(conversations, turns)))
    least = min(floor(bodies) for _ in range(3))
    with serve() as server:
        before, began = server.cpu(), time.monotonic()
        load.send(server.port, bodies)
        stored = time.monotonic() - began
        stats = server.wait_for_analysis()
        analysed = time.monotonic() - began
        collector, worker = (now - then for now, then in zip(server.cpu(), before, strict=True))
        memory, disk = sum(server.mib()), server.stop()
    assert stats.runs == conversations, stats
    cpu = collector + worker
    print(
        f"{sum(map(len, bodies)) / 1e6:.0f} MB, {stats.spans} spans: stored in {stored:.1f} s,"
        f" analysed in {analysed:.1f} s; {cpu:.1f} CPU s (collector {collector:.1f}, worker"
        f" {worker:.1f}) = {cpu / least:.1f}x the floor of {least:.2f} s; {memory:.0f} MiB;"
        f" {disk:.1f} MB on disk"
    )


def latency():
    """From sending a turn to reading its report, each sent as soon as the last one is analysed."""
    with serve() as server, load.connect(server.port) as connection:
        for turns in (10, 100, 1000):
            conversation = load.Conversation(turns, largest_result=1000)
            spans = (span for _ in range(turns) for span in conversation.turn())
            load.send(server.port, load.bodies(spans))
            server.wait_for_analysis()
            id = server.client.runs(sort="turns", limit=1).runs[0].id
            waits, before = [], sum(server.cpu())
            for _ in range(10):
                body = load.body(conversation.turn("shell", "make", "Error: no such target"))
                began = time.monotonic()
                load.post(connection, body)
                server.client.wait_for_analysis()
                report = server.client.run(id)
                waits.append(time.monotonic() - began)
            assert len(report.turns) == turns + 10
            assert any(finding.kind == "loop" for finding in report.findings)
            print(
                f"turn {turns}: median {statistics.median(waits):.2f} s, most {max(waits):.2f} s;"
                f" {100 * (sum(server.cpu()) - before):.0f} CPU ms a turn"
            )


def turn():
    """One more turn of a live run, beyond what its bytes cost in a run of no length."""
    costs = [_one_more_turn(turns) for turns in (100, 3000)]
    print(f"at turn 3,000 it costs {costs[1] / costs[0]:.1f}x what it does at turn 100")


def _one_more_turn(turns, repeats=20):
    """Its bytes cost what the same spans do when they come in bulk, less the bulk's one round."""
    conversation = load.Conversation(1, largest_result=100, raw_request=False)

    def cpu_of(bodies, settle_each):
        before = server.cpu()
        for body in bodies:
            load.post(connection, body)
            if settle_each:
                server.wait_for_analysis()
        server.wait_for_analysis()
        return [(now - then) / repeats for now, then in zip(server.cpu(), before, strict=True)]

    with serve() as server, load.connect(server.port) as connection:
        load.send(server.port, load.bodies(s for _ in range(turns) for s in conversation.turn()), 1)
        server.wait_for_analysis()
        singly = cpu_of([load.body(conversation.turn()) for _ in range(repeats)], True)
        in_bulk = cpu_of([load.body(conversation.turn()) for _ in range(repeats)], False)
        assert server.client.runs().runs[0].turn_count == turns + 2 * repeats
    print(
        f"turn {turns:,}: {1000 * sum(singly):.0f} CPU ms (collector {1000 * singly[0]:.0f}, worker"
        f" {1000 * singly[1]:.0f}); in bulk {1000 * sum(in_bulk):.0f}"
    )
    return sum(singly) - sum(in_bulk)


def others():
    """A hundred spans of the application's own for each turn; half are in traces with no call."""
    seconds = []
    for count in (0, 100):
        spans = load.with_other_spans(load.spans(200, 10), count)
        bodies = list(load.bodies(spans))
        with serve() as server:
            load.send(server.port, [load.body(load.Conversation(999).turn())])  # loads the prices
            server.wait_for_analysis()
            before = server.cpu()
            load.send(server.port, bodies)
            assert server.wait_for_analysis().runs == 201
            seconds.append([now - then for now, then in zip(server.cpu(), before, strict=True)])
        print("{} to a turn: collector {:.1f} and worker {:.1f} CPU s".format(count, *seconds[-1]))
    print(f"the worker takes {seconds[1][1] / seconds[0][1]:.1f}x the CPU")


def scaling():
    """One run, one request a turn, back to back. A difference is noisy, so it is a median."""
    short, long = (statistics.median(map(_beyond_the_bytes, [n] * 5)) for n in (50, 500))
    print(f"ten times the turns: {long / short:.1f}x the CPU beyond the bytes")


def _beyond_the_bytes(turns):
    """The bytes' share is what the same spans cost when they come in bulk."""
    conversation = load.Conversation(1, largest_result=1000)
    each_turn = [conversation.turn() for _ in range(turns)]
    seconds = []
    for bodies in (load.bodies(s for spans in each_turn for s in spans), map(load.body, each_turn)):
        with serve() as server, load.connect(server.port) as connection:
            load.post(connection, load.body(load.Conversation(0).turn()))  # loads the prices
            server.wait_for_analysis()
            before = sum(server.cpu())
            for body in bodies:
                load.post(connection, body)
            server.wait_for_analysis()
            seconds.append(sum(server.cpu()) - before)
    print(f"{turns} turns: {seconds[1]:.2f} CPU s, against {seconds[0]:.2f} in bulk")
    return seconds[1] - seconds[0]


def busy():
    """Small requests, while another process asks for what the pages need as fast as it can."""
    with serve() as server, load.connect(server.port) as connection:
        load.send(server.port, load.bodies(load.spans(2000, 3)))
        load.send(server.port, load.bodies(load.spans(1, 300, first=2000)))
        server.wait_for_analysis()
        stop = multiprocessing.Event()
        viewer = multiprocessing.Process(target=_view, args=(server.client.url, stop))
        viewer.start()
        waits = []
        for number in range(3000, 3500):
            conversation = load.Conversation(number)
            for _ in range(3):
                body, began = load.body(conversation.turn()), time.monotonic()
                load.post(connection, body)
                waits.append(1000 * (time.monotonic() - began))
                time.sleep(0.01)
        stop.set()
        viewer.join()
    p99 = statistics.quantiles(waits, n=100)[98]
    print(f"median {statistics.median(waits):.1f} ms, p99 {p99:.1f} ms, most {max(waits):.0f} ms")


def _view(url, stop):
    with Client(url) as client:
        longest = client.runs(sort="turns", limit=1).runs[0]
        while not stop.is_set():
            client.runs(), client.facets(), client.fleet(), client.run(longest.id)
            client.turn(longest.id, longest.turn_count)


def growth():
    """The long load ten times over, with new conversations each time."""
    with serve() as server:
        for round in range(10):
            bodies = list(load.bodies(load.spans(20, 100, first=20 * round)))
            before, began = server.cpu(), time.monotonic()
            load.send(server.port, bodies)
            stored = time.monotonic() - began
            server.wait_for_analysis()
            cpu = (now - then for now, then in zip(server.cpu(), before, strict=True))
            print(
                "load {}: stored in {:.1f} s; collector {:.1f} and worker {:.1f} CPU s;"
                " {:.0f} + {:.0f} MiB".format(round + 1, stored, *cpu, *server.mib("VmRSS"))
            )
        print(f"peak {sum(server.mib()):.0f} MiB; {server.stop():.0f} MB on disk")


def reads():
    """The API with 10,000 runs stored, one of them of 2,000 turns. Each is a first, cold call."""
    with serve() as server:
        client = server.client
        load.send(server.port, load.bodies(load.spans(9999, 3)))
        longest = load.spans(1, 2000, first=10_000, largest_result=1000, task="修复登录页面的错误")
        load.send(server.port, load.bodies(longest))
        assert server.wait_for_analysis().runs == 10_000
        id = client.runs(sort="turns", limit=1).runs[0].id
        calls = {
            "the list": client.runs,
            "a search in Chinese": lambda: client.runs(q="登录").runs[0],
            "the filters": client.facets,
            "the run of 2,000 turns": lambda: client.run(id),
            "its last turn": lambda: client.turn(id, 2000),
            "the fleet": client.fleet,
            "deleting a run": lambda: client.delete(id),
        }
        for name, call in calls.items():
            began = time.monotonic()
            call()
            print(f"{name}: {1000 * (time.monotonic() - began):.0f} ms")


TRIALS = {
    "long": lambda: cost(20, 100),
    "short": lambda: cost(2000, 3),
    **{trial.__name__: trial for trial in (latency, turn, others, scaling, busy, growth, reads)},
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(TRIALS):
        sys.exit(__doc__)
    for name in sys.argv[1:] or TRIALS:
        print(f"== {name}", flush=True)
        TRIALS[name]()
