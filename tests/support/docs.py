"""The examples in the manual."""

import re
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def blocks(page, language):
    """The text of each fenced block of one language."""
    text = (DOCS / page).read_text("utf-8")
    fenced = re.findall(rf"^( *)```{language}\n(.*?)^\1```$", text, re.MULTILINE | re.DOTALL)
    return [dedent(block) if indent else block for indent, block in fenced]
