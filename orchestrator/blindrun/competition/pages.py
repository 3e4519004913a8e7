"""The site's pages: the Markdown files in the competition's pages/ folder."""

import os
import re
from functools import lru_cache
from pathlib import Path

from markdown_it import MarkdownIt
from msgspec import Struct

from blindrun.competition.access import Actor, Forbidden, NotFound, require_member
from blindrun.competition.config.settings import KIT_FOLDER, PAGES_FOLDER
from blindrun.competition.folder import Competition
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Reading
from blindscore.reading.folders import is_litter
from blindscore.reading.text import read_text
from blindscore.units import MB

INDEX, TERMS = "index", "terms"

MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
    ".pdf": "application/pdf",
}
"""The other files of pages/ that are served."""

# Notepad adds .txt to a name that has another ending.
_FILE_NAME = re.compile(
    r"(?:(?P<place>\d{1,2})[-_. ]+)?(?P<name>.+?)(?P<draft>\.draft)?\.(?:md|markdown)(?:\.txt)?",
    re.IGNORECASE,
)
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w-]+:)(?P<keys>(?:.*\n)*?)---[ \t]*(?:\n|\Z)")
_LONGEST_LABEL = 20
_TITLE_KEY = re.compile(r"^title:(.*)", re.MULTILINE)


class Page(Struct, frozen=True, kw_only=True):
    """`text` is the whole file, and `body` its Markdown below the title. `label` is for a menu.

    A draft, such as terms.draft.md, and a file with a `fault` are for the organizer alone.
    """

    name: str
    file: str
    title: str
    label: str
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


def find_page(comp: Competition, actor: Actor, name: str) -> Page:
    for page in list_pages(comp, actor):
        if page.name == name:
            return page
    raise NotFound("there is no page at this address")


def page_file(comp: Competition, actor: Actor, name: str) -> Path:
    """An image or a PDF file that a page can show or link to."""
    require_site(comp, actor)
    path = _file_within(comp.folder / PAGES_FOLDER, name)
    if path is None or path.suffix.lower() not in MEDIA_TYPES:
        raise NotFound("there is no file at this address")
    return path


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
    names = os.listdir(folder) if folder.is_dir() else []
    files = {name: _stamp(f"{folder}/{name}") for name in filter(_FILE_NAME.fullmatch, names)}
    return _pages(folder, comp.config.name, frozenset(files.items()))


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


@lru_cache(maxsize=16)
def _pages(folder: Path, competition: str, files: frozenset[tuple[str, object]]) -> list[Page]:
    names = (name for name, _ in files if not is_litter(name))
    matches = sorted(filter(None, map(_FILE_NAME.fullmatch, names)), key=_order)
    pages: dict[str, Page] = {}
    for match in matches:
        page = _page(folder, match, competition)
        if first := pages.get(page.name):
            fault = f"{first.file} has the same name"
            page = Page(
                name=page.file, file=page.file, title=page.title, label=page.label, fault=fault
            )
        pages[page.name] = page
    return list(pages.values())


def page_name(file: str) -> str | None:
    """The name in a page's address: "call-for-papers" for "02 Call for papers.md"."""
    match = _FILE_NAME.fullmatch(file)
    return _name(match) if match else None


def site_files(comp: Competition) -> dict[str, Path]:
    """All that a backup keeps of pages/ and kit/, by name. A link gives its file's content."""
    return {
        f"{folder}/{name}": path
        for folder in (PAGES_FOLDER, KIT_FOLDER)
        for name, path in files_within(comp.folder / folder).items()
        if path
    }


def files_within(folder: Path) -> dict[str, Path | None]:
    """By name, with None for a link that leads elsewhere. Hidden files are left out."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not is_litter(name) and name != "__pycache__"]
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for file in (name for name in files + links if not is_litter(name)):
            name = str(Path(parent, file).relative_to(folder))
            # Bytes that are not UTF-8 can be in neither an address nor a zip.
            found[name] = _file_within(folder, name) if name.isprintable() else None
    return dict(sorted(found.items()))


def _file_within(folder: Path, name: str) -> Path | None:
    """A plain file of this folder, unless `name` or a link leads out of it or to a hidden file."""
    if "\0" in name:
        return None
    folder, path = (Path(os.path.realpath(one)) for one in (folder, folder / name))
    inside = path.is_relative_to(folder) and not any(map(is_litter, path.relative_to(folder).parts))
    return path if inside and os.path.isfile(path) else None


def _name(match: re.Match[str]) -> str:
    name = re.sub(r"[\W_]+", "-", match["name"].casefold()).strip("-") or "page"
    return f"{name}.draft" if match["draft"] else name


def _order(match: re.Match[str]) -> tuple[object, ...]:
    name = _name(match).removesuffix(".draft")
    return name != INDEX, name == TERMS, int(match["place"] or 100), name, match.string


def _page(folder: Path, match: re.Match[str], competition: str) -> Page:
    words = re.sub(r"[-_]+", " ", match["name"])
    plain = words[:1].upper() + words[1:]
    title, text, body, fault = "", "", "", None
    try:
        path = _file_within(folder, match.string)
        if path is None:
            raise InputError(f"it is not a file within {PAGES_FOLDER}/")
        title, text, body = _read(path)
        if _name(match) == TERMS and not text.strip():
            raise InputError("it is empty, so there would be nothing to accept")
    except (InputError, OSError) as error:
        fault = str(error)
    return Page(
        name=_name(match),
        file=match.string,
        title=title or (competition if _name(match) == INDEX else plain),
        label=title if 0 < len(title) <= _LONGEST_LABEL else plain,
        text=text,
        body=body,
        draft=bool(match["draft"]),
        fault=fault,
    )


def _read(path: Path) -> tuple[str, str, str]:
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
