"""Score the detectors on conversations that they were not tuned on: python benchmarks/accuracy.py

The cases are model-written and model-labelled. Once a detector is changed to fit one, they measure
nothing: move them to the tests, and write new ones.
"""

import sys
from collections import defaultdict
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))


from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.language.normalize import HAN
from rotscope_analyzers.settings import AnalysisSettings
from support.scripts import cases, chat_run, serious_findings


def is_right(case):
    run = analyze(chat_run(case.messages), AnalysisSettings())
    return (
        any(map(case.is_found_by, serious_findings(run, *case.kinds)))
        if case.flagged
        else not serious_findings(run)
    )


if __name__ == "__main__":
    results = defaultdict(lambda: {True: [], False: []})
    for case in cases(Path(__file__).with_name("cases.txt")):
        chinese = any(HAN.search(message["content"]) for message in case.messages)
        right = is_right(case)
        for group in ("all", "in Chinese" if chinese else "in English", case.kinds[0]):
            results[group][case.flagged].append(right)
    print(f"{'':20}{'caught':>8}{'left alone':>12}")
    for group, outcomes in sorted(results.items()):
        caught, quiet = (f"{sum(each)}/{len(each)}" for each in outcomes.values())
        print(f"{group:20}{caught:>8}{quiet:>12}")
