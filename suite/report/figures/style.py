"""The palette, and helpers that keep users' text as text."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes

from suite.errors import printable
from suite.report.figures.fonts import families_for

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, RED, GREEN = PALETTE[:3]
INK, GREY, PALE = "#222222", "#767676", "#D4D4D4"

_SHIELD = "\u200b"  # from a legend, which hides a label that starts with an underscore
_MARKERS = "osD^vPX"
_DASHES = ("-", "--", "-.", ":")


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def line(index: int) -> dict[str, Any]:
    """A series' colour and dashes, so that it survives printing in grey."""
    return {"color": colour(index), "linestyle": _DASHES[index % len(_DASHES)]}


def points(index: int) -> dict[str, Any]:
    """A series' colour and marker."""
    return {"color": colour(index), "marker": _MARKERS[index % len(_MARKERS)], "linestyle": "none"}


def _literal(text: object, most: int) -> str:
    shown = printable(str(text))
    if len(shown) > most:
        shown = f"{shown[: most // 2]}…{shown[-((most - 1) // 2) :]}"
    return shown.replace("$", r"\$")


def plain(text: object, most: int = 60) -> str:
    """Text that matplotlib shows as it is, with the middle cut out if it is long."""
    return _SHIELD * str(text).startswith("_") + _literal(text, most)


def label(ax: Axes, x: str, y: str, title: str = "") -> None:
    """Finish a figure: name the axes, and find fonts for all of its text. Call it last."""
    ax.set_xlabel(_literal(x, 50))
    ax.set_ylabel(_literal(y, 40))
    if title:
        ax.set_title(_literal(title, 34), loc="left", fontsize="medium", fontweight="bold")
    ax.spines[["top", "right"]].set_visible(False)
    for text in _texts(ax):
        if not text.get_text().isascii():
            text.set_text(text.get_text().removeprefix(_SHIELD))
            text.set_fontfamily([*text.get_fontfamily(), *families_for(text.get_text())])


def _texts(ax: Axes) -> Iterable[Any]:
    yield from (ax.xaxis.label, ax.yaxis.label)
    yield from (child for child in ax.get_children() if hasattr(child, "get_fontfamily"))
    for axis in (ax.xaxis, ax.yaxis):
        yield from (tick.label1 for tick in axis.majorTicks)
    if key := ax.get_legend():
        yield from (*key.get_texts(), key.get_title())


def legend(ax: Axes, title: str = "", **keys: Any) -> None:
    """Of the artists drawn with `label=plain(...)`."""
    if ax.get_legend_handles_labels()[0]:
        settings: dict[str, Any] = {
            "fontsize": "small",
            "title_fontsize": "small",
            "edgecolor": "none",
        } | keys
        ax.legend(title=plain(title, 30) or None, framealpha=0.7, **settings)


def name_rows(ax: Axes, names: Sequence[object], most: int = 30) -> None:
    """Put a name at each of y = 0, 1, ..., from the top down."""
    ax.set_yticks(range(len(names)), [_literal(name, most) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def name_columns(ax: Axes, names: Sequence[object], most: int = 18) -> None:
    """Put a name at each of x = 0, 1, ..., slanted if they would collide."""
    shown = [_literal(name, most) for name in names]
    crowded = len(shown) * max(map(len, shown), default=0) > 40
    slant: dict[str, Any] = (
        {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    )
    ax.set_xticks(range(len(names)), shown, **slant)
