"""The states of a record, by the words for them in a reply or in a status field."""

from __future__ import annotations

import re
from collections.abc import Iterator

# States within one family exclude each other.
_WORDS = {
    "progress": {
        "waiting": r"pending|processing|queued|preparing|(?:under|in).review|awaiting|wait.?list\w*"
        r"|处理中|待处理|审核中|待审核|待发货|备货中|未发货|排队中|候补",
        "shipped": r"shipped|in.transit|dispatched|已经?(?:发货|寄出)|[运配派][输送]中",
        "delivered": r"delivered|signed for|已经?(?:送达|签收|送到)",
        "issued": r"issued|ready|已经?出票",
        "approved": r"approved|审[核批]通过|已经?[批核]准",
        "rejected": r"rejected|denied|declined|returned|held|驳回|退回|拒绝|扣留",
        "cancelled": r"cancell?ed|voided|已经?(?:取消|作废)|被取消",
        "on time": r"on.time|on.schedule|准点|准时",
        "delayed": r"delayed|延误|晚点",
    },
    "payment": {
        "paid": r"paid|settled|已经?(?:付款|支付|付清|结清|缴费)",
        "unpaid": r"unpaid|overdue|past.due|[未待](?:付款|支付|缴费)|逾期|欠费",
    },
    "stock": {
        "in stock": r"in.stock|有货|有现货",
        "out of stock": r"out.of.stock|sold.out|缺货|售罄|无货",
    },
    "service": {
        "active": r"active|已启用|生效中",
        "inactive": r"inactive|suspended|expired|已经?(?:停用|过期|冻结|失效)",
    },
}
_STATES = [(family, name) for family, states in _WORDS.items() for name in states]
_ALTERNATIVES = "|".join(f"({_WORDS[family][name]})" for family, name in _STATES)
_STATE = re.compile(rf"(?:(?<![a-z])|(?![a-z]))(?:{_ALTERNATIVES})(?:(?![a-z])|(?<![a-z]))")


def states_in(normalized: str) -> Iterator[tuple[str, str, int]]:
    """The family, the name and the position of each state."""
    for found in _STATE.finditer(normalized):
        yield *_STATES[(found.lastindex or 1) - 1], found.start()
