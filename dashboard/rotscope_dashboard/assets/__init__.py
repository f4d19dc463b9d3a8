"""Style sheets, scripts and pictures."""

from __future__ import annotations

from functools import cache
from importlib.resources import files
from pathlib import Path

import plotly


def path(name: str) -> Path:
    return Path(__file__).with_name(name)


@cache
def read(name: str) -> str:
    return path(name).read_text("utf-8")


def plotly_path() -> Path:
    """plotly.js as the Python package ships it, so that nothing comes from a CDN."""
    return Path(str(files("plotly") / "package_data" / "plotly.min.js"))


def plotly_url() -> str:
    return f"/assets/plotly-{plotly.__version__}.js"


def styles(standalone: bool) -> str:
    """For a page of our own, or for one of Streamlit's."""
    frame = "standalone" if standalone else "streamlit"
    sheets = ("theme", "parts", "run", "pages", "conversation", "problems", "narrow", frame)
    return "".join(read(f"{name}.css") for name in sheets)
