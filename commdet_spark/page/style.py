"""The look that all figures share."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable
from typing import Any

import matplotlib.style
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

INK, MUTED, RULE = "#1d2733", "#5d6b7a", "#e3e8ee"
BLUE, RED = "#2b6cb8", "#d1495b"
PALETTE = [BLUE, "#e08a2e", "#2a9d8f", RED, "#7b61b8", "#7d9a35", "#c45fa0", "#3fa7d6", "#9c6b4a", "#66788a"]
SHADES = LinearSegmentedColormap.from_list("shades", ["#eef4fa", "#8db8e0", BLUE, "#10294a"])
WIDE, HALF, SQUARE = (10, 3.3), (4.9, 3.3), (4.9, 4.4)  # inches

SETTINGS = {
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#b9c3ce",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "svg.hashsalt": "commdet",  # or every page would get other element ids
}


def picture(draw: Callable[..., Figure], *data: Any, format: str = "svg") -> bytes:
    """Draw and save a figure, neither reading nor changing the user's Matplotlib settings."""
    file = io.BytesIO()
    with matplotlib.style.context(["default", SETTINGS]):
        draw(*data).savefig(file, format=format, dpi=110, metadata={"Date": None})
    return file.getvalue()


def embedded(draw: Callable[..., Figure], *data: Any) -> str:
    """The figure as an address for an `img`."""
    return "data:image/svg+xml;base64," + base64.b64encode(picture(draw, *data)).decode()


def colour(rank: int) -> str:
    return PALETTE[rank % len(PALETTE)]
