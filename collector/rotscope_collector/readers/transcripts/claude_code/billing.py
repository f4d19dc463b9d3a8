"""The usage, the cost and the window limit of a transcript's calls."""

from __future__ import annotations

from msgspec.structs import replace

from rotscope_analyzers.model import TurnInfo, Usage
from rotscope_analyzers.tokens.price_list import LARGE_WINDOW_SUFFIX
from rotscope_analyzers.tokens.prices import USUAL_RATES, ModelPricing
from rotscope_collector.messages import parse_usage
from rotscope_collector.messages.usage import minus
from rotscope_collector.messages.values import Json, as_count, as_dict, as_dollars, as_name, as_time
from rotscope_collector.readers.transcripts.claude_code.tree import TranscriptCall, Tree

# Real text has 2 to 5 characters a token. Far more means that the count was taken when the
# stream began, which is likelier on a line that has no stop reason.
_MAX_CHARS_PER_TOKEN = {True: 20, False: 8}  # by whether the reply has a stop reason
_SMALL_WINDOW = 200_000  # what the program works with, unless it is given the model's million


def call_infos(tree: Tree) -> list[TurnInfo]:
    infos = [_turn_info(call) for call in tree.calls]
    covered, by_model = tree.stated_costs
    for name, stated in by_model.items():
        model = name.removesuffix(LARGE_WINDOW_SUFFIX)
        indexes = [at for at, info in enumerate(infos[:covered]) if info.model == model]
        shares = _cost_shares(as_dict(stated), [infos[at] for at in indexes]) if indexes else []
        for at, cost in zip(indexes, shares, strict=False):
            if not any(each.model for each in infos[at].usage.passes):  # those are stated apart
                infos[at] = replace(infos[at], usage=replace(infos[at].usage, cost_usd=cost))
    if _has_small_window(tree, infos):
        return [replace(info, window_limit=_SMALL_WINDOW) for info in infos]
    return infos


def _turn_info(call: TranscriptCall) -> TurnInfo:
    messages = [as_dict(record.get("message")) for record in call.records]
    usages = [parse_usage(message.get("usage")) for message in messages]
    usage = next((usage for usage in reversed(usages) if usage.input_tokens), Usage())
    output_tokens = max(usage.output_tokens or 0 for usage in usages)
    finished = any(message.get("stop_reason") for message in messages)
    characters = sum(len(part.text) for part in call.output)
    plausible = output_tokens * _MAX_CHARS_PER_TOKEN[finished] > characters
    first_record = call.records[0]
    return TurnInfo(
        replace(
            usage,
            output_tokens=output_tokens if plausible else None,
            cost_usd=as_dollars(first_record.get("costUSD")),
        ),
        as_name(messages[0].get("model")),
        started_at=as_time(first_record.get("timestamp")),
        locator=f"line {call.line}",
        other_model_name=as_name(first_record.get("requestedModel")),
        message_id=as_name(messages[0].get("id")),
        branch=as_name(first_record.get("gitBranch")),
        folder=as_name(first_record.get("cwd")),
    )


def _cost_shares(stated: Json, calls: list[TurnInfo]) -> list[float]:
    """Each call's part of what the session says that a model cost; none if they do not fit in it.

    The sum also covers calls that are not in the file, such as those of sub-agents.
    """
    cost, rest = as_dollars(stated.get("costUSD")), parse_usage(stated)
    if not cost or (rest.input_tokens or 0) < sum(c.usage.input_tokens or 0 for c in calls):
        return []
    rest = replace(rest, web_searches=as_count(stated.get("webSearchRequests")))
    pricing, weights = ModelPricing(calls[0].model, None, {}), []
    for call in calls:
        rates = pricing.rates(call.usage.input_tokens or 0, call.started_at, call.usage.tier)
        own = (call.usage, *(p.usage for p in call.usage.passes if not p.model))
        for usage in own:
            rest = minus(rest, usage)
        weights.append(sum(map((rates or USUAL_RATES).cost, own)))
    whole = sum(weights) + (pricing.rates(0, calls[0].started_at) or USUAL_RATES).cost(rest)
    return [cost * weight / whole for weight in weights] if whole else []


def _has_small_window(tree: Tree, infos: list[TurnInfo]) -> bool:
    """Whether the program compacted by itself, though no call had outgrown the small window."""
    compactions = (as_dict(node.record.get("compactMetadata")) for node in tree.nodes)
    is_automatic = any(each.get("trigger") == "auto" for each in compactions)
    return is_automatic and all((i.usage.input_tokens or 0) <= _SMALL_WINDOW for i in infos)
