"""Fonts for the characters that matplotlib's own font lacks, in a form that a PDF can embed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTCollection, TTFont
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

OWN_FONT = "DejaVu Sans"

_PREFERRED = re.compile(r"NotoSans(CJK|SC)|SourceHanSans|wqy|PingFang|msyh", re.IGNORECASE)


@contextmanager
def fonts_for(text: str) -> Iterator[tuple[list[str], set[str]]]:
    """The families that stand in for matplotlib's own font, and the characters that none has."""
    own = FT2Font(font_manager.findfont(font_manager.FontProperties(family=OWN_FONT)))
    missing = {character for character in set(text) if not own.get_char_index(ord(character))}
    known, families = font_manager.fontManager.ttflist, []
    before = list(known)
    # Not matplotlib's cached list, which would lack a font installed on our advice.
    paths = font_manager.findSystemFonts() if missing else []
    paths.sort(key=lambda path: (not _PREFERRED.search(Path(path).name), path))
    with TemporaryDirectory() as scratch:
        try:
            for number, path in enumerate(paths):
                font = _upright_font(path) if missing else None
                if font and (found := {c for c in missing if font.get_char_index(ord(c))}):
                    last = len(known)
                    usable = _as_truetype(Path(path), found, Path(scratch, f"{number}.ttf"))
                    font_manager.fontManager.addfont(usable)
                    # Of two fonts with one name, matplotlib takes the first.
                    known.insert(0, known.pop(last))
                    families.append(known[0].name)
                    missing -= found
            yield families, missing
        finally:
            known[:] = before


def _upright_font(path: str) -> FT2Font | None:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return None
    plain = font.style_name in ("Regular", "Book", "Normal", "Roman", "Medium")
    return font if plain and font.scalable and "Emoji" not in font.family_name else None


def _as_truetype(path: Path, characters: set[str], copy: Path) -> Path:
    """The font itself or, if it has PostScript outlines, a copy of these characters.

    matplotlib labels every font that it embeds as TrueType, which for Noto CJK is an invalid PDF.
    """
    with path.open("rb") as file:
        collection = path.suffix.lower() in (".ttc", ".otc")
        faces = TTCollection(file, lazy=True).fonts if collection else [TTFont(file, lazy=True)]
        # A Noto collection's first face draws some characters the Japanese way.
        face = next((one for one in faces if _family(one).endswith(" SC")), faces[0])
        if "glyf" in face:
            return path
        _converted(face, characters).save(copy)
    return copy


def _converted(face: TTFont, characters: set[str]) -> FontBuilder:
    outlines, by_code = face.getGlyphSet(), face.getBestCmap()
    names = {code: by_code.get(code, ".notdef") for code in sorted(map(ord, characters))}
    glyphs = {}
    for name in (".notdef", *names.values()):
        pen = TTGlyphPen(outlines)
        outlines[name].draw(Cu2QuPen(pen, max_err=1, reverse_direction=True))
        glyphs[name] = pen.glyph()
    builder = FontBuilder(face["head"].unitsPerEm)
    builder.updateHead(created=face["head"].created, modified=face["head"].modified)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(names)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({name: face["hmtx"][name] for name in glyphs})
    builder.setupHorizontalHeader(ascent=face["hhea"].ascent, descent=face["hhea"].descent)
    postscript = face["name"].getDebugName(6)
    builder.setupNameTable(
        {"familyName": _family(face), "styleName": "Regular", "psName": postscript}
    )
    builder.setupOS2(fsType=face["OS/2"].fsType)
    builder.setupPost()
    return builder


def _family(face: TTFont) -> str:
    return str(face["name"].getBestFamilyName())
