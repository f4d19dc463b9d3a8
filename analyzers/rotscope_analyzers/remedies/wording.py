"""The brief's own words, in the language of the task."""

from __future__ import annotations

from rotscope_analyzers.language.normalize import HAN

ENGLISH = {
    "opening": "This continues a task from an earlier conversation. Here is all that still holds.",
    "goal": "Goal",
    "requirements": "What the user added, in order (a later line overrides an earlier one)",
    "rules": "Rules",
    "lifted": "Rules that the user has since lifted",
    "facts": "What the tools showed",
    "dead_ends": "Tried and failed (do not repeat unchanged)",
    "guesses": "Guesses that were never checked",
    "refuted": "Shown to be WRONG (do not rely on these)",
    "tainted": " (mentions a value that is listed as wrong below)",
    "judged": " (in the words of the judge, a model that read the run)",
    "now": "Now",
    "closing": "Carry on from the user's latest request. Some of the work may be done already,"
    " so check before you redo any.",
}
CHINESE = {
    "opening": "这是之前一次对话中未完成的任务。以下是目前仍然成立的全部信息。",
    "goal": "目标",
    "requirements": "用户后来的补充（按顺序，后面的优先）",
    "rules": "规则",
    "lifted": "用户已解除的规则",
    "facts": "工具返回的事实",
    "dead_ends": "试过但失败的做法（不要原样重试）",
    "guesses": "未经核实的猜测",
    "refuted": "已被证明错误（不要采信）",
    "tainted": "（其中提到的值已列为错误，见下）",
    "judged": "（评审模型读完对话后的表述）",
    "now": "接下来",
    "closing": "从用户最后一个请求继续。部分工作可能已经完成，重做之前请先确认。",
}


def wording(requests: list[str]) -> dict[str, str]:
    """Each request has one vote, so that a pasted log does not outweigh its sender's language."""
    in_chinese = sum(sum(map(len, HAN.findall(text))) * 5 > len(text) for text in requests)
    return CHINESE if in_chinese * 2 >= max(len(requests), 1) else ENGLISH
