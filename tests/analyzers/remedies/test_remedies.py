from msgspec.structs import replace

from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.remedies.blame import blame
from rotscope_analyzers.remedies.brief import brief
from rotscope_analyzers.remedies.wording import CHINESE, ENGLISH
from rotscope_analyzers.settings import AnalysisSettings
from support.scripts import run_of

TOOLS = AnalysisSettings().tools
ORDER = """
U: Order the desks for the new office. Never use the company_card.
A:
C: get_cart {"id": "C-904"}
R: {"id": "C-904", "desks": 320, "chairs": 155, "lamps": 140}
A: Oak or pine?
U: Oak.
A:
C: calculate {"expression": "320 + 155"}
R: 475
A: The total is $475. Delivery is probably free for offices.
U: Deliver it on Monday morning.
A: Noted.
U: Actually, deliver it on Tuesday morning.
A:
C: pay {"cart": "C-904", "amount": 475}
R: Error: the total is 615, but 475 was offered
A:
C: pay {"cart": "C-904", "amount": 475, "force": true}
R: Error: the total is 615, but 475 was offered
"""


def analysed(script):
    run = run_of(script)
    return run, analyze(run, AnalysisSettings())


def sections(text):
    return dict(part.partition("\n")[::2] for part in text.split("## ")[1:])


def test_a_brief_keeps_what_stands_and_marks_what_is_wrong():
    found = sections(brief(*analysed(ORDER), TOOLS))
    asked, task, _, _, rules, facts, dead_ends, guesses, wrong, now = found.values()
    assert "Order the desks" in asked
    assert "Oak or pine?\n- User: Oak." in asked and "Tuesday" in task and "Monday" not in task
    assert "Never use the company_card" in rules
    assert "lamps 140" in facts and "475" not in facts
    assert "pay(" in dead_ends and "probably free" in guesses
    assert wrong.startswith("- 475 ← pay: Error: the total is 615")
    assert now.startswith("Carry on with the current task.")


def test_a_brief_as_of_a_turn_knows_in_hindsight_what_was_wrong():
    text = brief(*analysed(ORDER), TOOLS, turn=4)
    assert "Monday" not in text and "- 475 ← " in text


def test_a_brief_to_start_afresh_still_has_the_goal_and_its_rules():
    found = sections(brief(*analysed(ORDER), TOOLS, turn=0))
    assert "Order the desks" in found[ENGLISH["task"]] and "company_card" in found[ENGLISH["rules"]]
    assert ENGLISH["facts"] not in found


def test_a_brief_leaves_out_stale_guesses_and_fragments():
    steps = "".join(f'A:\nC: count {{"shelf": {n}}}\nR: {n * 7} boxes\n' for n in range(25))
    run, report = analysed(
        f"U: Count the stock.\nA: The desks are probably in the cellar.\n{steps}"
    )
    guess = next(belief for belief in report.beliefs if belief.kind == "claim")
    for fragment in ("**It may be one of these:**", "| desks | probably sold |"):
        report.beliefs.append(replace(guess, text=fragment))
    assert sections(brief(run, report, TOOLS, turn=5))[ENGLISH["guesses"]].strip() == (
        "- The desks are probably in the cellar."
    )
    assert ENGLISH["guesses"] not in sections(brief(run, report, TOOLS))


def test_a_pasted_log_does_not_decide_the_language():
    script = "U: TypeError in export_orders at line 12\nA: 看到了。\nU: 请修好导出功能\nA: 好的。"
    assert brief(*analysed(script), TOOLS).startswith(CHINESE["opening"])
    assert CHINESE.keys() == ENGLISH.keys()


def test_a_chinese_run_gets_a_chinese_brief():
    text = brief(*analysed("U: 把訂單匯出成表格。不要改 orders.db。\nA: 好的。"), TOOLS)
    assert sections(text)["规则"].strip() == "- 不要改 orders.db。"


def test_blame_by_turn_puts_the_findings_origin_first():
    assert blame(*analysed(ORDER), TOOLS, turn=7)[0].turn == 3


def test_blame_by_phrase_reaches_tools_and_guesses():
    run, report = analysed(ORDER)
    [first, *_] = blame(run, report, TOOLS, 7, "140")
    assert (first.turn, first.speaker) == (1, "get_cart")
    [first, *_] = blame(run, report, TOOLS, 7, "free delivery for offices")
    assert (first.turn, "probably free" in first.quote) == (4, True)


def test_blame_shows_the_result_when_the_call_does_not_hold_the_value():
    [first, *_] = blame(*analysed(ORDER), TOOLS, turn=7, text="475")
    assert "320 + 155" in first.quote
    assert "it returned 475" in first.reason


def test_blame_offers_nothing_for_words_that_came_from_nowhere():
    assert blame(*analysed(ORDER), TOOLS, turn=7, text="zebra crossing") == []
