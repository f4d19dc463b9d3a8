"""One story for each sample file."""

from samples.stories import (
    chinese,
    compaction,
    diluted,
    healthy,
    misread,
    poisoned,
    stuck,
    subagent,
)

STORIES = {
    "poisoned-wrong-bucket": poisoned.tell,
    "stuck-dependency-conflict": stuck.tell,
    "diluted-log-dump": diluted.tell,
    "rule-lost-to-compaction": compaction.tell,
    "chinese-purchase-order": chinese.tell,
    "subagent-missing-rule": subagent.tell,
    "misread-return-policy": misread.tell,
    "healthy-pagination": healthy.tell,
}
