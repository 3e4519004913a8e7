"""The site's pages: the Markdown files in the competition's pages/ folder."""

import os
import re
from functools import lru_cache
from pathlib import Path

from markdown_it import MarkdownIt
from msgspec import Struct

from blindrun.competition.access import Actor, Forbidden, require_member
from blindrun.competition.folder import Competition
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Reading
from blindscore.reading.folders import is_litter
from blindscore.reading.text import read_text
from blindscore.units import MB

PAGES_FOLDER = "pages"
INDEX, TERMS = "index", "terms"

# Notepad adds .txt to a name that has another ending.
_FILE_NAME = re.compile(
    r"(?:(?P<place>\d{1,2})[-_. ]+)?(?P<name>.+?)(?P<draft>\.draft)?\.(?:md|markdown)(?:\.txt)?",
    re.IGNORECASE,
)
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w-]+:)(?P<keys>(?:.*\n)*?)---[ \t]*(?:\n|\Z)")
_TITLE_KEY = re.compile(r"^title:(.*)", re.MULTILINE)


class Page(Struct, frozen=True, kw_only=True):
    """`text` is the whole file, and `body` its Markdown below the title.

    A draft, such as terms.draft.md, and a file with a `fault` are for the organizer alone.
    """

    name: str
    file: str
    title: str
    text: str = ""
    body: str = ""
    draft: bool = False
    fault: str | None = None


def require_site(comp: Competition, actor: Actor) -> None:
    """Teams and organizers always see the site, and visitors once it is public."""
    if actor.role != "visitor":
        require_member(actor)
    elif not comp.config.site.public:
        raise Forbidden("this competition has no public site; sign in with your token")


def list_pages(comp: Competition, actor: Actor) -> list[Page]:
    require_site(comp, actor)
    return [page for page in all_pages(comp) if actor.is_organizer or is_published(page)]


def is_published(page: Page) -> bool:
    return not (page.draft or page.fault)


def read_terms(comp: Competition) -> Page | None:
    """Terms that cannot be read are an error, lest a team join without them."""
    for page in all_pages(comp):
        if page.name == TERMS and page.fault:
            raise InputError(f"the terms cannot be read; the organizer must mend {page.file}")
        if page.name == TERMS:
            return page
    return None


def all_pages(comp: Competition) -> list[Page]:
    """index.md first and terms.md last. Between them come numbered files, then the rest by name."""
    folder = comp.folder / PAGES_FOLDER
    names = [name for name in os.listdir(folder) if not is_litter(name)] if folder.is_dir() else []
    matches = sorted(filter(None, map(_FILE_NAME.fullmatch, names)), key=_order)
    pages: dict[str, Page] = {}
    for match in matches:
        page = _page(folder, match)
        if first := pages.get(page.name):
            fault = f"{first.file} has the same name"
            page = Page(name=page.file, file=page.file, title=page.title, fault=fault)
        pages[page.name] = page
    return list(pages.values())


def page_name(file: str) -> str | None:
    """The name in a page's address: "call-for-papers" for "02 Call for papers.md"."""
    match = _FILE_NAME.fullmatch(file)
    return _name(match) if match else None


def file_within(folder: Path, name: str) -> Path | None:
    """A plain file of this folder, unless `name` or a link leads out of it or to a hidden file."""
    path = Path(os.path.realpath(folder / name))
    inside = path.is_relative_to(folder) and not any(map(is_litter, path.relative_to(folder).parts))
    return path if inside and os.path.isfile(path) else None


def _name(match: re.Match[str]) -> str:
    name = re.sub(r"[\W_]+", "-", match["name"].casefold()).strip("-") or "page"
    return f"{name}.draft" if match["draft"] else name


def _order(match: re.Match[str]) -> tuple[object, ...]:
    name = _name(match).removesuffix(".draft")
    return name != INDEX, name == TERMS, int(match["place"] or 100), name, match.string


def _page(folder: Path, match: re.Match[str]) -> Page:
    plain = re.sub(r"[-_]+", " ", match["name"])
    title, text, body, fault = "", "", "", None
    try:
        path = file_within(folder, match.string)
        if path is None:
            raise InputError(f"it is not a file within {PAGES_FOLDER}/")
        status = path.stat()
        title, text, body = _read(path, (status.st_ino, status.st_ctime_ns, status.st_size))
    except (InputError, OSError) as error:
        fault = str(error)
    return Page(
        name=_name(match),
        file=match.string,
        title=title or plain[:1].upper() + plain[1:],
        text=text,
        body=body,
        draft=bool(match["draft"]),
        fault=fault,
    )


@lru_cache(maxsize=256)
def _read(path: Path, _stamp: object) -> tuple[str, str, str]:
    """The title, which is the first heading's or the front matter's, the text and the body."""
    text = body = read_text(path, Reading(limits=ReadLimits(file_size=1 * MB)))
    title = ""
    if front := _FRONT_MATTER.match(text):
        body, key = text[front.end() :], _TITLE_KEY.search(front["keys"])
        title = key[1].strip().strip("\"'") if key else ""
    tokens = MarkdownIt(options_update={"html": False}).parse(body)
    if tokens and tokens[0].tag == "h1" and tokens[0].map:
        title = "".join(part.content for part in tokens[1].children or ())
        body = "\n".join(body.split("\n")[tokens[0].map[1] :])
    return title, text, body
