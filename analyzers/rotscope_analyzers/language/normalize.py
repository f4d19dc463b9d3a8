"""Bring text to the one form in which it is compared."""

from __future__ import annotations

import re
from functools import cache

from opencc import OpenCC

HAN = re.compile(r"[一-鿿]+")  # a run of Chinese characters
# Not written with "+", which keeps the search from skipping ahead.
_TRANSLATABLE = re.compile(r"[一-鿿’‘‑\xa0\u202f][一-鿿’‘‑\xa0\u202f]*")


class _TranslationTable(dict[int, str]):
    """A translation table that asks OpenCC about each character once."""

    def __missing__(self, code: int) -> str:
        simplified: str = _converter().convert(chr(code))
        self[code] = simplified if len(simplified) == 1 else chr(code)
        return self[code]


@cache
def _converter() -> OpenCC:
    return OpenCC("t2s")


_TRANSLATIONS = _TranslationTable(zip(map(ord, "’‘‑\xa0\u202f"), "''-  ", strict=True))


def normalize(text: str) -> str:
    """Lower case and Simplified Chinese, at the same length, so offsets hold in the original."""
    if text.isascii():
        return text.lower()
    lower = text.replace("İ", "i").lower()
    return _TRANSLATABLE.sub(lambda found: found[0].translate(_TRANSLATIONS), lower)
