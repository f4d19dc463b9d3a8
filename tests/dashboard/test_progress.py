import pytest

from rotscope_collector.responses import Stats
from rotscope_dashboard.panels import progress


@pytest.mark.parametrize(
    ("stats", "words"),
    [
        (Stats(spans=9000, logs=0, runs=10, pending=8000, files=0), "8,000 of the stored"),
        (Stats(spans=0, logs=0, runs=1, pending=3, files=4), "3 of the stored"),
        (Stats(9, 0, 1, 0, 0, problem="the store is <damaged>"), "The store is &lt;damaged&gt;."),
    ],
)
def test_a_page_says_when_it_shows_only_part_of_the_store(stats, words):
    assert words in str(progress.notice(stats))


def test_the_latest_turn_of_a_live_run_is_no_cause_for_a_notice():
    assert progress.notice(Stats(spans=9, logs=0, runs=1, pending=2, files=0)) is None
