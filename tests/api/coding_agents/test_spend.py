import csv
import os
import shutil
import stat
import time
from pathlib import Path

import pytest

from rotscope import cache
from rotscope.batch import file_tasks
from rotscope_analyzers.views.spend import GROUPINGS
from support import chats
from support.cluster import cluster
from support.conversations import NOON, Conversation, with_a_break


@pytest.fixture(autouse=True)
def logs(own_folder):
    with_a_break().save()
    blog = Conversation("s2", "/work/blog", clock=NOON + 40 * 86_400)
    blog.ask("=SUM(A1) is in the title. Why?").read(2).say("It was pasted there.").save()


@pytest.fixture
def read_files(monkeypatch):
    names, read = [], file_tasks.read
    monkeypatch.setattr(file_tasks, "read", lambda s: names.append(Path(s.name).name) or read(s))
    return names


def total(cli, *arguments):
    return cli("spend", "-f", "json", *arguments).json["total_usd"]


def analysed_total(cli, *paths):
    runs = cli("analyze", "-f", "json", *paths).json["runs"]
    return pytest.approx(sum(run["totals"]["cost_usd"] for run in runs))


@pytest.mark.parametrize("by", GROUPINGS)
def test_the_causes_and_the_groups_each_sum_to_the_bill(cli, by):
    found = cli("spend", "--by", by, "--format", "json").json
    assert found["total_usd"] == analysed_total(cli)
    for rows in (found["causes"], found["groups"]):
        assert sum(row["usd"] for row in rows) == pytest.approx(found["total_usd"])


def test_it_says_where_the_money_went_and_what_to_change(cli):
    text = cli("spend").out
    assert "Refilling the cache after a pause" in text and "of which Read $" in text
    assert text.index("shop") < text.index("blog") < text.index("Clear before a break")
    assert "Assumed: A window over 60k tokens" in text and "list prices" in text


def test_a_run_is_named_by_project_date_and_task(cli):
    rows = list(csv.DictReader(cli("spend", "--by", "run", "-f", "csv").out.splitlines()))
    assert rows[0]["name"].startswith("shop · 2026-03-0")
    assert rows[0]["name"].endswith("Work out how the cart is priced.")


def test_a_name_stays_text_in_a_spreadsheet(cli):
    Conversation("s3", "/work/=cmd").ask("Go.").say("Gone.").save()
    assert "\n'=cmd," in cli("spend", "-f", "csv").out


def test_a_period_counts_calls_and_not_whole_runs(cli):
    shop, moment = ["--where", "project=shop"], "2026-03-02T13:00Z"
    before, after = total(cli, *shop, "--until", moment), total(cli, *shop, "--since", moment)
    assert min(before, after) > 0
    assert before + after == pytest.approx(total(cli, *shop))
    assert "no run has the key 'porject'" in cli("spend", "--where", "porject=shop").err


def test_a_day_is_the_users_own(cli, monkeypatch):
    try:
        monkeypatch.setenv("TZ", "XXX-11:45")
        time.tzset()
        found = cli("spend", "--by", "day", "--where", "project=shop", "-f", "json").json
    finally:
        monkeypatch.undo()
        time.tzset()
    assert [group["key"] for group in found["groups"]] == ["2026-03-02", "2026-03-03"]


def test_an_unpriced_model_is_named_and_a_bad_file_costs_only_itself(cli):
    chats.save(Path("runs/own.json"), chats.healthy(), model="acme-1")
    chats.save(Path("runs/known.json"), chats.stuck())
    for _ in range(2):
        done = cli("spend", "runs", "absent.json", "-f", "json")
        assert (done.code, [each["model"] for each in done.json["unpriced"]]) == (2, ["acme-1"])
        assert "absent.json: cannot be read" in done.err and done.json["total_usd"] > 0


def test_only_changed_logs_are_read_again(cli, read_files):
    first = cli("spend").out
    read_files.clear()
    assert (cli("spend").out, read_files) == (first, [])
    with_a_break().read(3).save()
    grown = total(cli)
    assert read_files == ["s1.jsonl"]
    assert grown == analysed_total(cli)


def test_the_cache_is_never_stale(cli):
    log, seen = with_a_break().save(), [total(cli)]

    def check():
        seen.append(total(cli))
        assert seen[-1] == analysed_total(cli) and seen[-1] != seen[-2]

    was = log.stat()
    log.write_text(log.read_text().replace('"input_tokens": 1,', '"input_tokens": 9,'))
    os.utime(log, ns=(was.st_atime_ns, was.st_mtime_ns))
    check()
    fork = with_a_break().read(2)  # its first calls are the other file's, and are billed once
    fork.lines = [line | {"sessionId": "fork"} for line in fork.lines]
    fork.save(log.with_name("fork.jsonl"))
    check()
    log.unlink()
    check()
    Path("rotscope.toml").write_text('[models."claude-*"]\ninput = 1\noutput = 1')
    check()


def test_the_cache_is_private_and_safe_to_damage_or_delete(cli):
    first, folder = cli("spend").out, cache.private_folder()
    (entry,) = folder.glob("*.spend")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, entry)] == [0o700, 0o600]
    entry.write_bytes(entry.read_bytes()[:-9])
    assert cli("spend").out == first
    shutil.rmtree(folder)
    folder.touch()  # so that no cache can be made
    assert cli("spend").out == first


def test_analyze_finds_the_logs_and_keeps_no_state(cli):
    Conversation("empty").ask("Hello?").save()
    done = cli("analyze")
    assert (done.code, done.err) == (0, "")
    assert "blog · 2026-04-1" in done.out and "claude --resume s2" in done.out
    assert [path.name for path in Path.home().iterdir()] == [".claude"]


def test_a_cluster_gives_the_same_figures(cli, tmp_path_factory):
    pytest.importorskip("distributed")
    with cluster(tmp_path_factory.mktemp("elsewhere"), workers=1) as dask:
        spread = cli("spend", "-f", "json", "--scheduler", dask.address)
    assert spread.json == cli("spend", "-f", "json").json


def test_a_sub_agent_that_is_only_in_its_parents_log_is_in_its_project(cli):
    talk, child = Conversation("s3").ask("Count.").read(1), Conversation("c").ask("Count.").read(2)
    for line in child.lines:
        inner = {key: line[key] for key in ("type", "uuid", "message")}
        talk.line("progress", data={"type": "agent_progress", "agentId": "a1", "message": inner})
    log = talk.save()
    assert len(cli("spend", log, "--by", "run", "-f", "json").json["groups"]) == 2
    assert [group["key"] for group in cli("spend", log, "-f", "json").json["groups"]] == ["shop"]
