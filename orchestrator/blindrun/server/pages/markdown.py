"""Markdown as HTML. Raw HTML stays text, and a link can lead only to a page, a file or a site."""

import re
from functools import lru_cache
from typing import cast
from urllib.parse import quote, unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import OptionsDict, OptionsType
from markupsafe import Markup

from blindrun.competition.pages import INDEX, page_name

_SCHEME = re.compile(r"\s*([a-z][a-z0-9+.-]*):", re.IGNORECASE)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        scheme = _SCHEME.match(url)
        return not scheme or scheme[1].lower() in ("http", "https", "mailto")


_parser = _Parser("gfm-like", {"html": False, "linkify": True})
assert _parser.linkify
_parser.linkify.set({"fuzzy_link": False})  # Or parse.py would link to a site in Paraguay.


@lru_cache(maxsize=512)
def to_html(text: str, top: int = 2, *, breaks: bool = False) -> Markup:
    """Its highest headings get the level `top`. With `breaks`, lines end where the text's do."""
    tokens = _parser.parse(text)
    highest = min((int(one.tag[1]) for one in tokens if one.type == "heading_open"), default=top)
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) - highest + top, 6)}"
        if token.type == "heading_open" and following:
            token.attrSet("id", _anchor(following))
        # The content security policy allows no style attribute.
        if style := token.attrs.pop("style", None):
            token.attrSet("class", str(style).removeprefix("text-align:"))
        if token.children:
            token.children = [part for child in token.children for part in _linked(child)]
    options = OptionsDict(cast(OptionsType, {**_parser.options, "breaks": breaks}))
    html = _parser.renderer.render(tokens, options, {})
    html = html.replace("<table>", '<div class="scroll" tabindex="0"><table>')
    return Markup(html.replace("</table>", "</table></div>"))


def page_address(name: str) -> str:
    return "/site" if name == INDEX else f"/site/pages/{quote(name)}"


def _anchor(heading: Token) -> str:
    """As on GitHub, so that links to sections keep working."""
    text = "".join(part.content for part in heading.children or ())
    return re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")


def _linked(token: Token) -> list[Token]:
    if token.type == "link_open":
        token.attrSet("href", _address(str(token.attrs["href"])))
    if token.type != "image":
        return [token]
    source = _address(str(token.attrs["src"]))
    token.attrSet("src", source)
    if source.startswith("/") and not source.startswith("//"):
        return [token]
    # The browser would refuse another site's image, which could tell that site who is reading.
    return [Token("text", "", 0, content=token.content or source)]


def _address(written: str) -> str:
    """A relative address starts from pages/."""
    if _SCHEME.match(written) or written.startswith(("/", "#")) or not written:
        return written
    parts = urlsplit(written)
    path = parts.path.removeprefix("./")
    name = page_name(unquote(path)) if "/" not in path else None
    address = page_address(name) if name else f"/site/files/{path}"
    return f"{address}#{parts.fragment}" if parts.fragment else address
