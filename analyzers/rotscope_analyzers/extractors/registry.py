"""Every extractor, behind one interface."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from rotscope_analyzers.extractors.classifier import classify_sentences
from rotscope_analyzers.extractors.speakers import agent_sentences, agent_values, user_sentences
from rotscope_analyzers.statements import Message, Statement


class Extractor(Protocol):
    def __call__(self, message: Message, /) -> Iterable[Statement]: ...


EXTRACTORS: dict[str, tuple[Extractor, ...]] = {
    "agent": (agent_sentences.extract, agent_values.extract),
    "user": (user_sentences.extract,),
    "system": (user_sentences.extract_instructions,),
    "summary": (agent_sentences.extract, user_sentences.extract),
}


def prepare(messages: list[Message]) -> None:
    """Classify the sentences of many messages in batches, so that `extract` is quicker."""
    for speaker in ("agent", "user"):
        own = (message for message in messages if message.speaker == speaker)
        classify_sentences(speaker, [sentence for message in own for sentence in message.sentences])


def extract(message: Message) -> Message:
    """The message, with its statements filled in."""
    for extractor in EXTRACTORS[message.speaker]:
        message.statements += extractor(message)
    return message
