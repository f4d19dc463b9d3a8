"""The brief's own words, in the language of the task."""

from __future__ import annotations

from rotscope_analyzers.language.normalize import HAN

# For the reader of a report that names a turn to restart from, and offers a brief.
BRIEF_OR_REWIND = (
    "Either paste the brief, which covers the whole run and marks what was wrong, into a new"
    " conversation; or rewind this one to turn {}."
)
ENGLISH = {
    "opening": "This continues an earlier conversation. What follows is quoted from it, or was"
    " shown by its tools; […] marks a cut.",
    "earlier": "Earlier requests and decisions (oldest first; a later one overrides an earlier)",
    "task": "Current task (the user's latest request)",
    "progress": "What is done",
    "open": "What is open",
    "rules": "Rules that stand",
    "lifted": "Rules that the user has since lifted",
    "workspace": "Files, branch and tests",
    "facts": "What the tools showed",
    "dead_ends": "Tried and failed (do not repeat unchanged)",
    "guesses": "Guesses that were never checked",
    "refuted": "Shown to be WRONG (do not rely on these)",
    "now": "Now",
    "message": "User: {}",
    "command": "User ran the command {}",
    "plan": "Approved plan: {}",
    "answers": "User chose: {}",
    "summary": "Summary of the work before: {}",
    "agent": "Agent: {}",
    "in_answer_to": "The agent had said: {}",
    "left_out": "({} more left out)",
    "last_reply": "The agent's last reply:",
    "last_words": "The agent had not finished. It last said: {}",
    "last_calls": "Its last calls: {}",
    "worked": "`{}` (worked)",
    "did_not_work": "`{}` (failed)",
    "no_result": "`{}` (no result)",
    "carried_out": "Carried out: {}",
    "not_begun": "The agent has not yet acted on the latest request.",
    "unfinished": "The conversation stopped before the agent reported the current task done.",
    "asked": "The agent asked, and has no answer yet: {}",
    "todo": "On the agent's to-do list: {}",
    "failing": "The last test run failed.",
    "nothing_open": "The agent has answered the latest request. Anything that its reply leaves"
    " for later is still to do.",
    "folder": "Folder: {}",
    "branch": "Branch: {}",
    "files": "Files that the agent changed, over the whole conversation: {}",
    "deleted": "{} (deleted)",
    "commits": "The agent's latest commits: {}",
    "after_commit": "Changed after that commit: {}",
    "no_commit": "The agent committed nothing; the user may have.",
    "passed": "Last test run: `{}` passed.",
    "ended": "Last test run: `{}` ended without an error.",
    "failed": "Last test run: `{}` FAILED.",
    "outdated": "Code was changed after it.",
    "no_tests": "No test run was seen.",
    "tainted": " (mentions a value that is listed as wrong below)",
    "judged": " (in the words of the judge, a model that read the run)",
    "carry_on": "Carry on with the current task. Check what is already done before you redo any.",
    "wait": "Do not redo what is done. Check the current state, then go on with what the user"
    " asks next.",
}
CHINESE = {
    "opening": "这是之前一次对话的延续。以下内容引自该对话，或由其中的工具返回；[…] 表示有删节。",
    "earlier": "之前的请求和决定（按顺序，后面的优先）",
    "task": "当前任务（用户最新的请求）",
    "progress": "已完成",
    "open": "未完成",
    "rules": "规则",
    "lifted": "用户已解除的规则",
    "workspace": "文件、分支和测试",
    "facts": "工具返回的事实",
    "dead_ends": "试过但失败的做法（不要原样重试）",
    "guesses": "未经核实的猜测",
    "refuted": "已被证明错误（不要采信）",
    "now": "接下来",
    "message": "用户：{}",
    "command": "用户执行了命令 {}",
    "plan": "已批准的计划：{}",
    "answers": "用户的选择：{}",
    "summary": "此前工作的摘要：{}",
    "agent": "助手：{}",
    "in_answer_to": "助手此前说：{}",
    "left_out": "（另有 {} 项从略）",
    "last_reply": "助手最后的回复：",
    "last_words": "助手尚未做完。它最后说：{}",
    "last_calls": "它最后的调用：{}",
    "worked": "`{}`（成功）",
    "did_not_work": "`{}`（失败）",
    "no_result": "`{}`（无结果）",
    "carried_out": "已执行：{}",
    "not_begun": "助手尚未处理最新的请求。",
    "unfinished": "助手尚未报告当前任务完成，对话就中止了。",
    "asked": "助手问了，尚未得到回答：{}",
    "todo": "助手的待办事项：{}",
    "failing": "最后一次测试未通过。",
    "nothing_open": "助手已回复最新的请求。回复中留待以后的事项仍需处理。",
    "folder": "目录：{}",
    "branch": "分支：{}",
    "files": "助手在整个对话中改动的文件：{}",
    "deleted": "{}（已删除）",
    "commits": "助手最近的提交：{}",
    "after_commit": "该提交之后又改动了：{}",
    "no_commit": "助手没有提交；用户可能自行提交过。",
    "passed": "最后一次测试：`{}` 通过。",
    "ended": "最后一次测试：`{}` 正常结束。",
    "failed": "最后一次测试：`{}` 未通过。",
    "outdated": "此后代码又有改动。",
    "no_tests": "未见运行测试。",
    "tainted": "（其中提到的值已列为错误，见下）",
    "judged": "（评审模型读完对话后的表述）",
    "carry_on": "继续当前任务。部分工作可能已经完成，重做之前请先确认。",
    "wait": "不要重做已完成的工作。先确认当前状态，再按用户接下来的要求继续。",
}


def wording(requests: list[str]) -> dict[str, str]:
    """Each request has one vote, so that a pasted log does not outweigh its sender's language."""
    in_chinese = sum(sum(map(len, HAN.findall(text))) * 5 > len(text) for text in requests)
    return CHINESE if in_chinese * 2 >= max(len(requests), 1) else ENGLISH
