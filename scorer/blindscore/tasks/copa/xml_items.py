"""COPA's XML. Expat fetches nothing by itself, and entities are refused before they expand."""

import re
from typing import Any, NoReturn
from xml.parsers import expat

from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Place
from blindscore.reading.text import over_limit

_TEXTS = ("p", "a1", "a2")
# Under an unread DTD, expat drops an unknown entity from an attribute without a word.
_ENTITY = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)|&(?!(?:amp|lt|gt|quot|apos);)([\w:.-]+);", re.S
)


def read_items(text: str, file: str, limits: ReadLimits) -> list[tuple[int, dict[str, Any]]]:
    """Each <item> with its line, its attributes, and its text by tag."""
    skipped = text.count("\n", 0, len(text) - len(text.lstrip()))
    parser = expat.ParserCreate()
    parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_NEVER)
    parser.specified_attributes = True
    parser.buffer_text = True
    items: list[tuple[int, dict[str, Any]]] = []
    path: list[str] = []

    def here(message: str) -> Place:
        return Place(message, file, parser.CurrentLineNumber + skipped)

    def start(tag: str, attributes: dict[str, str]) -> None:
        path.append(tag)
        if len(path) > limits.nesting:
            raise over_limit(here(f"the XML is nested more than {limits.nesting} deep"), "nesting")
        if tag == "item":
            if len(items) == limits.records:
                raise over_limit(Place(f"holds more than {len(items):,} items", file), "records")
            items.append((parser.CurrentLineNumber + skipped, attributes))

    def characters(data: str) -> None:
        name = next((tag for tag in path if tag in _TEXTS), None)
        if name and "item" in path:
            fields = items[-1][1]
            fields[name] = fields.get(name, "") + data

    def declare(name: str, *_: object) -> NoReturn:
        raise _no_entities(here(f"declares the entity {name[:40]!r}"))

    for match in _ENTITY.finditer(text):
        if match[1]:
            line = text.count("\n", 0, match.start()) + 1
            raise _no_entities(Place(f"uses the entity {match[1][:40]!r}", file, line))
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _tag: path.pop()
    parser.CharacterDataHandler = characters
    parser.EntityDeclHandler = declare
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        message = f"broken XML: {expat.ErrorString(error.code)}"
        raise InputError(str(Place(message, file, error.lineno + skipped))) from None
    return items


def _no_entities(place: Place) -> InputError:
    return InputError(f"{place}; entities are never loaded, so write the text itself")
