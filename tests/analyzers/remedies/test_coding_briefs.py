import pytest

from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.extractors.requests import is_own_rule
from rotscope_analyzers.remedies.brief import brief
from rotscope_analyzers.remedies.wording import ENGLISH
from rotscope_analyzers.settings import AnalysisSettings
from support.conversations import Conversation
from support.metered import prose
from support.transcripts import run_of_json_lines


def text_of(talk, turn=None):
    run, settings = run_of_json_lines(talk.lines), AnalysisSettings()
    return brief(run, analyze(run, settings), settings.tools, turn)


def sections(talk, turn=None):
    found = dict(part.partition("\n")[::2] for part in text_of(talk, turn).split("\n## ")[1:])
    return {name: found[title] for name, title in ENGLISH.items() if title in found}


def story():
    talk = Conversation().ask("Speed up the search page. Never edit the files in vendor/.")
    talk.read(1, lines=3).say("An index would help. Shall I add one, or cache the page?")
    talk.ask("Drop that. Fix the rounding of the cart's total instead.")
    talk.envelope["gitBranch"] = "fix-rounding"
    talk.edit("src/cart.py").run("git commit -am Round", "[fix-rounding 1a2b3c4] Round the total")
    return talk.edit("src/tax.py").run("pytest tests", "1 failed, 3 passed in 0.1s", failed=True)


def test_it_has_the_current_task_and_the_state_of_the_work():
    todos = [
        {"content": "Round the total", "status": "completed"},
        {"content": "Round the tax", "status": "in_progress"},
    ]
    found = sections(story().call("TodoWrite", "Saved.", todos=todos))
    assert "Fix the rounding" in found["task"] and "search" not in found["task"]
    assert "Speed up the search page." in found["earlier"]
    assert "Round the tax" in found["open"] and "Round the total" not in found["open"]
    assert ENGLISH["failing"] in found["open"]
    assert found["rules"] == "- Never edit the files in vendor/.\n"
    assert found["workspace"].splitlines()[1:] == [
        "- Branch: fix-rounding",
        "- Files that the agent changed, over the whole conversation: src/{tax.py, cart.py}",
        "- The agent's latest commits: 1a2b3c4 Round the total",
        "- Changed after that commit: tax.py",
        "- Last test run: `pytest tests` FAILED. (1 failed, 3 passed in 0.1s)",
    ]


def test_as_of_a_turn_it_knows_nothing_later():
    found = sections(story(), turn=2)
    assert "Speed up" in found["task"] and "cache the page?" in found["open"]
    assert "rounding" not in "".join(found.values())


def test_a_test_result_is_dated_by_a_later_edit_and_a_shown_log_is_none():
    talk = story().run("pytest tests", "4 passed in 0.1s").edit("src/cart.py")
    found = sections(talk.run("tmux capture-pane -p", "9 passed in 0.3s").say("It is rounded."))
    assert "passed. (4 passed in 0.1s) Code was changed after it." in found["workspace"]
    assert found["progress"].endswith("It is rounded.\n")


def test_a_disproved_claim_is_only_under_wrong():
    found = sections(story().say("I rounded the tax. All tests pass."))
    assert [name for name, text in found.items() if "All tests pass" in text] == ["refuted"]


def test_a_yes_comes_with_what_it_answers():
    talk = story().say("The tax test is out of date. Shall I rewrite it?").ask("yes")
    found = sections(talk)
    assert found["task"].endswith("Shall I rewrite it?\nUser: yes\n")
    assert ENGLISH["not_begun"] in found["open"]


def test_thanks_are_no_task():
    found = sections(story().say("The tax is rounded too.").ask("Great, thanks!").say("Welcome."))
    assert "Fix the rounding" in found["task"] and "tax is rounded" in found["progress"]


def test_a_long_conversation_fits_and_keeps_both_ends():
    talk = Conversation().ask(f"Build the depot planner. {prose(3000)}")
    for number in range(60):
        talk.edit(f"src/area{number}/{'long_' * 8}name.py").say(f"Done. {prose(500, number)}")
        talk.ask(f"Never touch table t{number}. Add report {number}.\n{prose(400, number)}")
    text = text_of(talk.say(f"Report 59 is added. {prose(2000)}"))
    assert 5_000 < len(text) <= 6_000
    for words in ("Build the depot planner.", "Add report 59.", "Report 59 is added.", "left out"):
        assert words in text


def test_a_short_conversation_keeps_a_long_request_whole():
    request = f"Build the depot planner. {prose(1000)}"
    assert request in text_of(Conversation().ask(request).read(1, lines=3))


@pytest.mark.parametrize(
    ("rule", "message", "is_rule"),
    [
        ("Never push.", "Fix it. Never push.", True),
        ("The schema must not change.", "The schema must not change.", True),
        ("不要改 orders.db。", "导出订单。不要改 orders.db。", True),
        ("Use pnpm, not npm.", "Use pnpm, not npm.", True),
        ("No new dependencies.", "Add a parser. No new dependencies.", True),
        ("Review only.", "Review only. Do not push.", True),
        ("more warnings", "1. build is red\n2. more warnings", False),
        ("shouldn't port be a number", "shouldn't port be a number", False),
        ("No rows in table", f"It prints:\nNo rows in table\n{'step done' * 90}", False),
        ("Never push.", "See:\n```\n# Never push.\n```", False),
        ("Always run tests.", "Their page says\n# Rules\nAlways run tests.", False),
        ("Never ask again.", "Which is better?\n1. Never ask again.\n2. Ask each time.", False),
        ("it only works with a flag.", "Odd: it only works with a flag.", False),
        ("retries = 0 // never retry", "retries = 0 // never retry", False),
    ],
)
def test_a_rule_is_one_that_the_user_laid_down(rule, message, is_rule):
    assert is_own_rule(rule, message, is_opening=False) == is_rule


def test_old_decisions_outlast_old_replies_and_talk():
    talk = Conversation().ask("Build the depot planner.").say("Where shall I start?")
    talk.ask("No, we must keep the old importer.").say(f"I will. {prose(80)}")
    for number in range(40):
        talk.ask(f"What does part {number} do? {prose(40, number)}?").say(prose(80, number))
    earlier = sections(talk)["earlier"]
    assert "we must keep the old importer" in earlier and "part 3 do" not in earlier


def test_an_old_report_starts_at_its_first_detail():
    talk = Conversation().ask("Round the total.").edit("src/cart.py")
    talk.say("Done! Here is a summary.\n`total` now rounds half up.").ask("Now the tax.")
    assert "Agent: `total` now rounds half up." in sections(talk)["earlier"]


def test_a_paste_that_arrives_again_in_pieces_is_told_once():
    lines = [f"Step {number}: {prose(30, number)}." for number in range(6)]
    talk = Conversation().ask("\n".join(lines)).read(1, lines=3).ask("\n".join(lines[:3]))
    assert text_of(talk.read(1, lines=3)).count("Step 0") == 1


def test_a_notice_of_a_background_job_is_no_request():
    notice = "<task-notification>\n<status>done</status>\n</task-notification>\nRead its output."
    assert "its output" not in text_of(story().say("I started the build.").ask(notice))


def test_a_success_that_came_true_later_is_not_called_wrong():
    talk = story().say("All tests pass.").ask("Look again.").edit("src/tax.py")
    assert "refuted" not in sections(talk.run("pytest tests", "4 passed in 0.1s").say("Mended."))


def test_a_last_reply_that_was_all_wrong_is_left_out():
    assert ENGLISH["last_reply"] not in text_of(story().say("All tests pass now."))
    assert ENGLISH["last_reply"] in text_of(story().say("All tests pass now. I changed the tax."))


def test_of_too_many_rules_the_first_and_the_latest_stay():
    talk = Conversation()
    for number in range(60):
        talk.ask(f"Never edit the files in vendor/library{number}/.").say("Understood.")
    rules = sections(talk)["rules"]
    assert "library0/" in rules and "library59/" in rules and "left out" in rules


@pytest.mark.parametrize(
    "summary",
    [
        "Notes\n1. Primary Request and Intent:\n  Mend the cart.\n2. Key Technical Concepts:\nTax",
        "<overall_goal>\n  Mend the cart.\n</overall_goal><key_knowledge>Tax</key_knowledge>",
    ],
)
def test_the_goal_of_the_latest_summary_gives_the_whole(summary):
    talk = story().say("It fails.").summarise(summary).ask("Go on.").say("I am reading it.")
    assert sections(talk)["overview"] == "Mend the cart.\n"
    assert "overview" not in sections(talk, turn=3)


def test_it_fits_when_every_part_is_full():
    talk = Conversation().ask(f"Build the depot planner. {prose(3000)}")
    for number in range(12):
        talk.edit(f"src/area{number}/{'long_' * 8}name.py").run("git commit", "[main 1a2b3c4] Add")
        talk.run("pytest", "1 failed in 1s", failed=True).say(f"All tests pass in area {number}.")
        talk.ask(f"Never touch {prose(40, number)}. Never add {prose(40, number + 50)}.")
    talk.summarise(f"<overall_goal>{prose(900)}</overall_goal>").ask(prose(900, 1))
    assert len(text_of(talk.say(f"{prose(2000)}. Shall I add {prose(60)}?"))) <= 6_000


def test_removing_a_file_that_a_program_made_does_not_date_a_test():
    talk = story().run("pytest tests", "4 passed in 0.1s").run("rm -f state.json", "")
    assert ENGLISH["outdated"] not in sections(talk.say("It is rounded."))["workspace"]


def test_an_edited_git_hook_is_a_changed_file():
    path = "/work/other/.git/hooks/pre-push"
    talk = story().call("Write", "Saved.", file_path=path, content="exit 0")
    assert "pre-push" in sections(talk)["workspace"]


def test_it_gives_the_working_copy_that_the_agent_moved_to():
    talk = Conversation().ask("Fix the rounding.").edit("src/cart.py")
    for folder in ("/work/shop-rounding", "/work/shop-rounding/src"):
        talk.envelope["cwd"] = folder
        talk.edit("tax.py")
    workspace = sections(talk.say("It is rounded."))["workspace"]
    assert "- Folder: /work/shop-rounding\n" in workspace
    assert "../shop/src/cart.py" in workspace


def test_words_that_interrupt_come_with_what_the_agent_had_said():
    talk = Conversation().ask("Fix the rounding.")
    call = {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "git mv a.py b.py"}}
    talk.say([{"type": "text", "text": "I will rename the module first."}, call]).result("a", "")
    task = sections(talk.ask("No, revert that change.").edit("a.py"))["task"]
    assert "Agent: I will rename the module first.\nUser: No, revert that change." in task


def test_long_work_lists_what_was_ticked_off():
    todos = [{"content": "Add the tax interface", "status": "completed"}]
    talk = Conversation().ask("Support taxes.").read(25, lines=2)
    talk.call("TodoWrite", "Saved.", todos=todos).say("The typo is fixed.")
    assert "Add the tax interface" in sections(talk)["progress"]


def test_an_old_refusal_outlasts_newer_talk_and_keeps_what_it_refused():
    talk = Conversation().ask("Why is the build slow?").say("Shall I switch the cache off?")
    talk.ask("no don't do that").say("I will leave it.")
    for number in range(60):
        talk.ask(f"Yes, go on with part {number}. {prose(25, number)}").say(prose(40, number))
    assert "no don't do that (in answer to: Shall I switch the cache" in sections(talk)["earlier"]
