import logging
import re
import socket
import time
from contextlib import ExitStack
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import SimpleNamespace

import pytest

from rotscope.batch import cluster as cluster_module
from rotscope.batch import workers
from rotscope.batch.job import Job
from rotscope.batch.pipeline import analyze_sources
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.errors import RotscopeError
from rotscope_collector.readers import discover
from support import chats
from support.cluster import cluster
from support.docs import DOCS

pytest.importorskip("distributed")


def test_a_cluster_gives_the_local_result_though_a_worker_dies(cli, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(workers, "TASK_ITEMS", 1)
    for number, span in enumerate(chats.mixed_spans()):
        chats.save_spans(Path(f"traces/{number}.json"), [span])
        chats.save(Path(f"traces/{number}-chat.json"), chats.stuck(number % 6 + 1))
    sources, job = list(discover(["traces", "absent"])), Job(AnalysisSettings())
    local = list(analyze_sources(sources, job, jobs=1))
    cli("analyze", "traces", "--format", "parquet", "--output", "local")

    with cluster(tmp_path_factory.mktemp("elsewhere"), workers=2) as dask:
        (documented,) = re.findall(
            r"^rotscope (.*--scheduler.*)", (DOCS / "files.md").read_text(), re.M
        )
        assert cli(*documented.replace("tcp://127.0.0.1:8786", dask.address).split()).code == 0
        for name in ("runs", "turns", "findings"):
            ours, theirs = (Path(folder, f"{name}.parquet") for folder in ("local", "tables"))
            assert ours.read_bytes() == theirs.read_bytes()

        Path("policy.py").write_text(
            "from rotscope.checks import check\nrule = check('pay')(lambda call, seen: 'It paid.')"
        )
        grouping = ["problems", "traces", "--checks", "policy.py", "--format", "json"]
        grouped = cli(*grouping, "--scheduler", dask.address).json
        assert grouped == cli(*grouping).json
        assert "It paid." in [problem["title"] for problem in grouped["problems"]]

        def kill_one(what, done, total):
            # By now it holds pieces of conversations, and has tasks under way.
            if what == "files" and done == total - 8:
                dask.workers[0].kill()

        spread = list(analyze_sources(sources, job, scheduler=dask.address, progress=kill_one))
        assert dask.workers[0].poll() is not None
    assert len(local) == 27
    assert spread == local


def test_a_worker_that_dies_while_asked_is_not_blamed_on_its_install():
    answers = {"alive": version("rotscope"), "dead": ConnectionResetError()}
    client = SimpleNamespace(wait_for_workers=lambda *_, **__: None, run=lambda *_, **__: answers)
    cluster_module._check_workers(client, "scheduler")
    answers["bare"] = PackageNotFoundError("rotscope")
    with pytest.raises(RotscopeError, match=r"install rotscope .* at bare"):
        cluster_module._check_workers(client, "scheduler")


def test_a_lost_scheduler_is_said_in_one_line(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])
    lost = partial(pytest.raises, RotscopeError, match="lost the Dask scheduler")
    with ExitStack() as running:
        address = running.enter_context(cluster(tmp_path, workers=1)).address
        with lost(), cluster_module.cluster_workers(address) as remote:
            remote._client.close()  # as it does itself, when it cannot reconnect
            remote.submit(len, "task")
        with lost(), cluster_module.cluster_workers(address) as remote:
            pending = remote.submit(time.sleep, 60)
            running.close()
            pending()
    assert not [record for record in caplog.records if record.exc_info]


def test_an_absent_scheduler_is_named(cli, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        done = cli(
            "analyze",
            chats.save(Path("run.json"), chats.healthy()),
            "--scheduler",
            address,
            "-f",
            "json",
        )
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith(f"rotscope: cannot reach a Dask scheduler at {address}")
