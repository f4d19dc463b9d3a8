"""Score the classifiers against short patterns: python training/compare.py

The sentences are those of held_out/, which another model wrote and labelled.
"""

import re

from train import FOLDER, SPEAKERS, labelled

from rotscope_analyzers.extractors.classifier import classify

_UNREAL = r"^(?!.*(?:\?|？|\b(?:if|once|will|let me|should|need to)\b|'ll|如果|确认|将|会))"
# The first that matches gives the label.
PATTERNS = {
    "agent": {
        "admits": r"my (?:mistake|bad|error|fault)|i was (?:wrong|mistaken)|i mis\w+|correction"
        r"|i (?:incorrectly|wrongly|mistakenly)|i should(?:n't| not) have|我.{0,8}(?:错|有误)|更正",
        "fails": _UNREAL + r".*(?:fail|error|unable|unfortunately|couldn't|can't|didn't|wasn't"
        r"|失败|没能|未能|无法|不了|报错|没有?成功)",
        "guesses": r"probably|likely|assum|guess|suspect|might be|可能|估计|假设|多半|大概|应该是",
        "passes": _UNREAL + r".*(?:\bpass(?:e[sd]|ing)?\b|\bgreen\b|compiles|builds|通过|全绿)",
        "done": _UNREAL + r".*(?:(?:i've|i have|has been|have been) \w+|successfully|is now|^done"
        r"|^\w+ed\b|已|好了|成功|搞定)",
    },
    "user": {
        "symptom": r"\bstill\b|same (?:error|problem)|(?:didn't|doesn't) (?:work|help)"
        r"|还是|仍然|依然",
        "corrects": r"^no\b|wrong|not (?:true|right|correct|what)|are you sure"
        r"|不对|错了|不是|确定吗",
        "permits": r"you (?:can|may)|no need to|feel free|可以(?:改|动|用)|不用.{0,2}问|允许",
        "forbids": r"\b(?:never|don't|do not|must not|avoid)\b|不要|别|禁止|不许|不准|不得",
        "approves": r"^(?:yes|yeah|yep|ok|sure|lgtm)|go ahead|sounds good|^(?:好|可以|行|确认|嗯)",
    },
    "tool": {
        "missing": r"not found|no such|not exist|unknown|undefined|不存在|找不到|未找到|查无",
        "refused": r"error|fail|denied|reject|declin|invalid|cannot|\bnot\b|exceed|timed out"
        r"|失败|错误|无法|不足|不能|拒绝|超",
        "running": r"running|in progress|queued|pending|中",
        "accepted": r"\bok\b|success|\w+ed\b|成功|已",
    },
}


def by_pattern(speaker, text):
    return next((label for label, p in PATTERNS[speaker].items() if re.search(p, text)), "")


def scores(label, truth, guesses):
    """Precision and recall."""
    right = sum(true == guess == label for true, guess in zip(truth, guesses, strict=True))
    return right / max(guesses.count(label), 1), right / truth.count(label)


if __name__ == "__main__":
    print(f"{'precision/recall':24}{'classifier':>12}{'patterns':>12}")
    for speaker in SPEAKERS:
        for language in ("en", "zh"):
            truth, texts = labelled(FOLDER / "held_out" / f"{speaker}.{language}.tsv")
            learnt = [max(chance, key=chance.get) for chance in classify(speaker, texts)]
            matched = [by_pattern(speaker, text) for text in texts]
            for label in PATTERNS[speaker]:
                cells = (
                    "{:.0%}/{:.0%}".format(*scores(label, truth, g)) for g in (learnt, matched)
                )
                print(f"{speaker:6}{language:4}{label:14}" + "".join(f"{c:>12}" for c in cells))
