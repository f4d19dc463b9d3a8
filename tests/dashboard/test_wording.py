import pytest

from rotscope_analyzers.views import number_formats
from rotscope_dashboard import links, wording


@pytest.mark.parametrize(
    ("count", "text"),
    [(0, "0"), (2210, "~2,210"), (24_220, "~24.2k"), (999_499, "~999k"), (999_500, "~1.0M")],
)
def test_tokens_are_written_as_in_the_terminal(count, text):
    assert (
        wording.tokens(count, estimated=True)
        == number_formats.tokens(count, estimated=True)
        == text
    )


@pytest.mark.parametrize(
    ("amount", "text"),
    [(0, "$0.00"), (0.0004, "~$0.0004"), (0.0542, "~$0.05"), (1234, "~$1,234.00")],
)
def test_estimated_dollars(amount, text):
    assert wording.dollars(amount, estimated=True) == text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("2026-03-09", "9 Mar 2026"),
        ("2026-03-09 to 2026-03-11", "9–11 Mar 2026"),
        ("2025-12-30 to 2026-01-02", "30 Dec 2025 to 2 Jan 2026"),
    ],
)
def test_days(name, text):
    assert wording.days(name) == text


@pytest.mark.parametrize("seconds", [None, 0, float("nan"), float("inf"), 1e30])
def test_an_impossible_time_is_left_out(seconds):
    assert wording.format_time(seconds) is None


def test_a_value_cannot_add_to_a_link():
    assert links.page("run", id="a&turn=1#中\ud800") == "/run?id=a%26turn%3D1%23%E4%B8%AD%3F"
