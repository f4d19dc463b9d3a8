import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from rotscope_collector.responses import Busy
from rotscope_collector.server.ingest import Ingest
from support.serving import eventually
from support.traffic import request, span


def test_the_queue_turns_away_all_but_a_lone_request():
    ingest = Ingest(None, 100, None)
    with ingest.reserving() as first:
        first(60)
        with ingest.reserving() as second, pytest.raises(Busy):
            second(60)
        first(600)
    with ingest.reserving() as third, ingest.reserving() as fourth:
        third(50), fourth(50)


@pytest.mark.parametrize("fails", [False, True])
def test_waiting_requests_share_one_commit_and_its_fate(fails):
    class SlowArchive:
        def add(self, entries):
            commits.append(len(entries))
            disk.wait()
            if fails:
                raise MemoryError

    commits, disk = [], threading.Event()
    ingest = Ingest(SlowArchive(), 100, None)
    with ThreadPoolExecutor(5) as pool:
        answers = [pool.submit(ingest.accept, 1, partial(request, [span("s", 0)]))]
        eventually(lambda: commits)
        answers += [
            pool.submit(ingest.accept, 1, partial(request, [span("s", n)])) for n in range(1, 5)
        ]
        eventually(lambda: len(ingest._uncommitted) == 4)
        assert not any(answer.done() for answer in answers)
        disk.set()
    assert commits == [1, 4]
    assert [isinstance(answer.exception(), Busy) for answer in answers] == [fails] * 5
