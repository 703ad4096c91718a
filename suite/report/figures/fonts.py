"""Installed fonts for the scripts that matplotlib's own font lacks."""

import functools

from matplotlib import font_manager, ft2font


def families_for(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_family_for, text))))


@functools.cache
def _family_for(character: str) -> str | None:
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
    except (OSError, RuntimeError):  # removed or damaged since matplotlib listed it
        return False
