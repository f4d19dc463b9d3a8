import pytest

from rotscope_collector.errors import InputError
from support.conversations import Conversation, with_a_break
from support.serving import eventually, serve


def test_the_collector_follows_the_logs_and_has_the_commands_figures(cli, tmp_path):
    home, talk = tmp_path / "home", with_a_break()
    talk.save().with_name("empty.jsonl").touch()
    command = ["serve", "--db", str(tmp_path / "store.duckdb"), "--no-dashboard", "--watch"]
    with serve(tmp_path, command=command, env={"HOME": str(home)}) as server:

        def lengths():
            return sorted(run.turn_count for run in server.client.runs().runs)

        eventually(lambda: lengths() == [52])
        talk.read(2).save()
        Conversation("s2", "/work/blog").ask("Fix the title.").say("Which one?").save()
        eventually(lambda: lengths() == [1, 54])
        assert server.client.stats().files == 2  # the grown log took its own place
        for query, options in (
            ("by=tool", ["--by", "tool"]),
            ("where=project=blog", ["--where", "project=blog"]),
        ):
            stored = server.http.get(f"/api/spend?{query}").json()
            assert stored == cli("spend", "-f", "json", *options).json
        with pytest.raises(InputError, match="by must be one of day"):
            server.client.spend("week")
