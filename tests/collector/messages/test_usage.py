import pytest

from rotscope_analyzers.model import ServerPass, Usage
from rotscope_collector.dialects.common import usage as span_usage
from rotscope_collector.messages import parse_usage

PLAIN = Usage(100, 30, 60)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"prompt_tokens": 100, "completion_tokens": 30, "prompt_cache_hit_tokens": 60}, PLAIN),
        ({"inputTokens": 100, "outputTokens": 30, "cachedInputTokens": 60}, PLAIN),
        (
            {"inputTokens": 40, "outputTokens": 30, "cacheReadInputTokens": 60, "totalTokens": 130},
            PLAIN,
        ),
        (
            {"input_tokens": 70, "output_tokens": 30, "cache_read_input_tokens": 30},
            Usage(100, 30, 30),
        ),
        ({"tokens": {"input_tokens": 100, "output_tokens": 30}, "cached_tokens": 60}, PLAIN),
        ({"prompt_eval_count": 100, "eval_count": 30}, Usage(100, 30)),
        ({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 130}, Usage(100, 30)),
        ({"input_tokens": 100, "output_tokens": 10, "total_tokens": 900}, Usage(100, 10)),
        (
            {"promptTokenCount": 100, "candidatesTokenCount": 10, "thoughtsTokenCount": 20},
            Usage(100, 30),
        ),
        (
            {"promptTokenCount": 100, "toolUsePromptTokenCount": 7},
            Usage(100, passes=(ServerPass(Usage(7)),)),
        ),
        (
            {
                "promptTokenCount": 100,
                "promptTokensDetails": [{"modality": "AUDIO", "tokenCount": 80}],
            },
            Usage(100, audio_input_tokens=80),
        ),
        (
            {
                "prompt_tokens": 100,
                "completion_tokens": 30,
                "completion_tokens_details": {"audio_tokens": 20},
            },
            Usage(100, 30, audio_output_tokens=20),
        ),
        (
            {
                "input_tokens": 100,
                "input_token_details": {"cache_creation": 0, "ephemeral_1h_input_tokens": 50},
            },
            Usage(100, None, None, 50, hour_write_tokens=50),
        ),
        ({"prompt_tokens": 100, "cost": 0.25}, Usage(100, cost_usd=0.25)),
        ({"prompt_tokens": 100, "cost": "NaN", "speed": ["fast"]}, Usage(100)),
    ],
)
def test_a_providers_names_are_understood(given, expected):
    assert parse_usage(given) == expected


def test_a_spans_details_neither_replace_its_counts_nor_add_to_them():
    counts = {
        "details.input_tokens": 4,
        "details.thoughts_tokens": 20,
        "input_tokens": 100,
        "output_tokens": 30,
    }
    assert span_usage({f"gen_ai.usage.{key}": n for key, n in counts.items()}) == Usage(100, 30)
