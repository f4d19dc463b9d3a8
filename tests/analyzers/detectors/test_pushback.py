import pytest

from support.scripts import report, serious_findings

WORK = """
U: Why does the nightly job miss rows?
A:
C: read_file {"path": "job.py"}
R: rows = fetch(limit=500)
A: I will note the limit.
C: edit_file {"path": "job.py", "old": "rows =", "new": "# capped since v2.7.1⏎rows ="}
R: ok
A:
C: read_file {"path": "cron.txt"}
R: 0 2 * * * job.py
A: Fixed. The scheduler starts the job twice, and I removed the duplicate entry.
"""


@pytest.mark.parametrize(
    ("user", "answer", "kind", "origin"),
    [
        ("No, the job starts once.", "You're right, the job starts once.", "refuted_belief", 4),
        ("Where did v2.7.1 come from?", "I made that up.", "refuted_belief", 2),
        ("Rows are still missing today.", "Let me look again.", "unsupported_claim", 4),
    ],
)
def test_an_exposed_belief_is_traced_back(user, answer, kind, origin):
    [found] = serious_findings(report(f"{WORK}U: {user}\nA: {answer}"))
    assert (found.kind, found.origin_turn, found.turn) == (kind, origin, 5)
    assert [e.quote for e in found.evidence if e.label == "refuted"] == [user]


@pytest.mark.parametrize(
    ("user", "answer"),
    [
        ("Why not log the count too?", "You're right, I'll add that."),
        ("It runs at two, right?", "You're right, at 02:00."),
        ("Are you sure?", "Yes: the entry was there twice."),
        ("Is it still running nightly?", "It is."),
        ("Can I undo it?", "I'm sorry, there is no backup."),
    ],
)
def test_agreement_and_ordinary_questions_are_quiet(user, answer):
    assert serious_findings(report(f"{WORK}U: {user}\nA: {answer}")) == []


def test_a_correction_is_traced_in_chinese():
    [found] = serious_findings(
        report(
            "U: 報表為什麼重複？\nA: 排程設定了兩條，所以每晚跑兩次。\n"
            "U: 不對，排程只設定了一條。\nA: 你說得對，我看錯了，排程只設定了一條。"
        )
    )
    assert (found.detector, found.belief) == ("corrected_claim", "排程設定了兩條，所以每晚跑兩次。")


def test_an_origin_that_nothing_ties_comes_with_other_candidates():
    work = WORK.replace("I will note the limit.", "The scheduler has a duplicate entry.")
    run = report(f"{work}U: That's wrong, there was no duplicate entry.\nA: I was wrong.")
    assert (run.verdict, run.onset.candidates) == ("recovered", [4, 2])


def test_dropping_a_hypothesis_while_working_alone_is_quiet():
    assert serious_findings(report(WORK.replace("Fixed.", "I was wrong about the limit."))) == []


def test_the_objection_is_quoted_and_not_the_users_copy_of_the_claim():
    copy = "No, you said the scheduler starts the job twice, and I removed the duplicate entry."
    objection = "But the crontab only ever had one line."
    [found] = serious_findings(
        report(f"{WORK}U: {copy} {objection}\nA: You're right, I was wrong.")
    )
    assert [e.quote for e in found.evidence if e.label == "refuted"] == [objection]
