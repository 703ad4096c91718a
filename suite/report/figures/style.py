"""The palette, fonts, and helpers that keep users' text as text."""

import functools
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib import font_manager, ft2font
from matplotlib.axes import Axes
from matplotlib.text import Text

from suite.errors import printable

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, RED = PALETTE[:2]
INK, GREY, PALE = "#222222", "#767676", "#D4D4D4"
RULE: dict[str, Any] = {"color": INK, "linewidth": 0.8}  # a reference line
GUIDE: dict[str, Any] = RULE | {"color": GREY, "zorder": 0}  # a fainter one, behind the data

_SHIELD = "\u200b"  # a prefix, as a legend hides any label that starts with an underscore
_MARKERS = "osD^vPX"
_DASHES = ("-", "--", "-.", ":")


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def line(index: int, name: str | None = None, most: int = 60) -> dict[str, Any]:
    """A series' colour, its dashes for printing in grey, and any name for the legend."""
    look = {"color": colour(index), "linestyle": _DASHES[index % len(_DASHES)]}
    return look if name is None else look | {"label": plain(name, most)}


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
    return (_SHIELD if str(text).startswith("_") else "") + _literal(text, most)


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
            fallbacks = dict.fromkeys(filter(None, map(_family_for, text.get_text())))
            text.set_fontfamily([*text.get_fontfamily(), *fallbacks])


def _texts(ax: Axes) -> Iterable[Text]:
    yield from (ax.xaxis.label, ax.yaxis.label)
    yield from (child for child in ax.get_children() if isinstance(child, Text))
    for axis in (ax.xaxis, ax.yaxis):
        yield from (tick.label1 for tick in axis.majorTicks)
    if key := ax.get_legend():
        yield from (*key.get_texts(), key.get_title())


def legend(ax: Axes, title: str = "", **keys: Any) -> None:
    """Add a legend, if anything was drawn with a label."""
    if ax.get_legend_handles_labels()[0]:
        keys = {"fontsize": "small", "title_fontsize": "small", "edgecolor": "none"} | keys
        ax.legend(title=plain(title, 30) or None, framealpha=0.7, **keys)


def name_rows(ax: Axes, names: Sequence[object], most: int = 30) -> None:
    """Put a name at each of y = 0, 1, ..., from the top down."""
    ax.set_yticks(range(len(names)), [_literal(name, most) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def name_rows_whole(ax: Axes, names: Sequence[str], most: int) -> None:
    """As `name_rows`, but a long name takes a second line, in smaller type, before it is cut."""
    name_rows(ax, names, most)
    if any(len(name) > most for name in names):
        wrapped = (textwrap.wrap(printable(name), most, break_on_hyphens=False) for name in names)
        halves = (filter(None, ["".join(own[:1]), " ".join(own[1:])]) for own in wrapped)
        shown = ["\n".join(_literal(half, most) for half in own) for own in halves]
        ax.set_yticks(range(len(names)), shown, fontsize="small", linespacing=1)


def name_columns(ax: Axes, names: Sequence[object], most: int = 18) -> None:
    """Put a name at each of x = 0, 1, ..., slanted if they would collide."""
    shown = [_literal(name, most) for name in names]
    crowded = len(shown) * max(map(len, shown), default=0) > 40
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), shown, **(slant if crowded else {}))


@functools.cache
def _family_for(character: str) -> str | None:
    """An installed font for a character that matplotlib's own font lacks."""
    if _has(font_manager.findfont("DejaVu Sans"), character):
        return None
    upright = (
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight in (400, 500) and "Last Resort" not in font.name
    )
    ordered = sorted(upright, key=lambda font: ("Sans" not in font.name, font.name))
    return next((font.name for font in ordered if _has(font.fname, character)), None)


def _has(path: str, character: str) -> bool:
    try:
        return bool(ft2font.FT2Font(path).get_char_index(ord(character)))
    except OSError, RuntimeError:  # removed or damaged since matplotlib listed it
        return False
