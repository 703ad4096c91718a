"""From bytes to text, for data files and study files alike."""

import charset_normalizer


def encoding_of(content: bytes) -> str | None:
    """UTF-8 wherever the bytes are valid in it; else UTF-16 or Windows-1252; else None."""
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    )
    found = [name for match in matches for name in match.could_be_from_charset]
    return "utf-8" if "utf_8" in found else next(iter(found), None)
