"""Each example in the manual gives the finding that it stands under."""

import re

import pytest

from rotscope_analyzers.detectors.registry import DETECTORS
from rotscope_analyzers.diagnosis.verdict import KINDS_BY_VERDICT
from support.docs import DOCS
from support.scripts import report, serious_findings

PAGE = (DOCS / "findings.md").read_text("utf-8")
EXAMPLES = re.findall(r"^## `(\w+)`\n(?:(?!^## ).)*?^```chat\n(.*?)^```$", PAGE, re.M | re.S)


@pytest.mark.parametrize(("kind", "script"), EXAMPLES, ids=[kind for kind, _ in EXAMPLES])
def test_example(kind, script):
    assert {finding.kind for finding in serious_findings(report(script))} == {kind}


def test_every_detector_is_explained_under_its_kind():
    for detector in DETECTORS:
        section = re.search(rf"^## [^\n]*`{detector.kind}`.*?(?=^## )", PAGE, re.M | re.S)
        assert f"`{detector.id}`" in section[0]


def test_every_kind_is_explained():
    explained = re.findall(r"`(\w+)`", "".join(re.findall(r"^## .*", PAGE, re.M)))
    assert set(explained) == {
        "cache_break",
        *(kind for kinds in KINDS_BY_VERDICT.values() for kind in kinds),
    }
    assert len(EXAMPLES) == PAGE.count("```chat")
