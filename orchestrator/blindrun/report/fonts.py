"""Finding installed fonts for the characters that matplotlib's own font lacks."""

import re
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

OWN_FONT = "DejaVu Sans"

_PREFERRED = re.compile(r"NotoSans(CJK|SC)|SourceHanSans|wqy|PingFang|msyh", re.IGNORECASE)


def fonts_for(text: str) -> tuple[list[str], set[str]]:
    """The families that stand in for matplotlib's own font, and the characters that none has."""
    own = FT2Font(font_manager.findfont(font_manager.FontProperties(family=OWN_FONT)))
    missing = {character for character in set(text) if not own.get_char_index(ord(character))}
    extra = []
    # Not matplotlib's cached list, which would lack a font installed on our advice.
    paths = font_manager.findSystemFonts() if missing else []
    for path in sorted(paths, key=lambda path: (not _PREFERRED.search(Path(path).name), path)):
        font = _upright_font(path) if missing else None
        if font and (found := {c for c in missing if font.get_char_index(ord(c))}):
            font_manager.fontManager.addfont(path)
            extra.append(_chinese_face(font.family_name))
            missing -= found
    return extra, missing


def _upright_font(path: str) -> FT2Font | None:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return None
    plain = font.style_name in ("Regular", "Book", "Normal", "Roman", "Medium")
    return font if plain and font.scalable and "Emoji" not in font.family_name else None


def _chinese_face(family: str) -> str:
    """A Noto collection's first face draws some characters the Japanese way."""
    chinese = re.sub(r" JP$", " SC", family)
    return chinese if chinese in font_manager.get_font_names() else family
