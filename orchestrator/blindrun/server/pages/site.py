"""The site: its pages, rules, boards, news and starter kit, and the organizer's page about it."""

from urllib.parse import quote

from fastapi import Response
from fastapi.responses import FileResponse

from blindrun.competition import pages
from blindrun.competition.site import announcements, kit
from blindrun.competition.site.announcements import NewAnnouncement, list_announcements
from blindrun.competition.site.boards import board_accounts
from blindrun.competition.site.dates import key_dates
from blindrun.server.openapi import BYTES
from blindrun.server.pages.context import PageContext
from blindrun.server.pages.markdown import page_address

IMAGE_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"
}
"""An SVG file needs its own styles, and can hold a script, which must not run."""


def home(context: PageContext) -> Response:
    comp, actor = context.comp, context.actor
    index = (page for page in pages.list_pages(comp, actor) if page.name == pages.INDEX)
    return context.show(
        "site/home.html",
        page=next(filter(pages.is_published, index), None),
        dates=key_dates(comp, actor),
        news=announcements.latest_announcements(comp, actor),
        boards=board_accounts(comp, actor).values(),
    )


def page(context: PageContext) -> Response:
    found = pages.find_page(context.comp, context.actor, context.named("page"))
    return context.show("site/page.html", page=found)


def page_file(context: PageContext) -> Response:
    path = pages.page_file(context.comp, context.actor, context.named("file"))
    kind = pages.MEDIA_TYPES[path.suffix.lower()]
    if kind.startswith("image/"):
        return FileResponse(path, media_type=kind, headers=IMAGE_HEADERS)
    return FileResponse(path, media_type=kind, filename=path.name)


def rules(context: PageContext) -> Response:
    pages.require_site(context.comp, context.actor)
    return context.show("site/rules.html", grace=context.comp.config.server.upload_grace)


def boards(context: PageContext) -> Response:
    return context.show("site/boards.html", boards=board_accounts(context.comp, context.actor))


def news(context: PageContext) -> Response:
    posted = list_announcements(context.comp, context.actor)
    return context.show("site/news.html", paging=context.newest_first(posted, 20))


def kit_page(context: PageContext) -> Response:
    return context.show(
        "site/kit.html",
        kit=kit.starter_kit(context.comp, context.actor),
        board_count=len(context.comp.config.boards),
        server=str(context.request.base_url).rstrip("/"),
    )


def kit_zip(context: PageContext) -> Response:
    return attachment(kit.kit_zip(context.comp, context.actor), "starter-kit.zip")


def example_zip(context: PageContext) -> Response:
    name = context.named("example")
    return attachment(kit.example_zip(context.comp, context.actor, name), f"{name}.zip")


def kit_file(context: PageContext) -> Response:
    path = kit.kit_file(context.comp, context.actor, context.named("file"))
    return FileResponse(path, media_type=BYTES, filename=context.named("file").rpartition("/")[2])


def attachment(content: bytes, name: str) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(name)}"
    return Response(content, media_type=BYTES, headers={"content-disposition": disposition})


def organizer_page(context: PageContext) -> Response:
    comp, actor = context.comp, context.actor
    return context.show(
        "organizer/site.html",
        pages=pages.list_pages(comp, actor),
        page_address=page_address,
        kit=kit.starter_kit(comp, actor),
        paging=context.newest_first(list_announcements(comp, actor), 20),
        mailed=comp.config.mail is not None,
    )


def announce(context: PageContext) -> Response:
    new = NewAnnouncement(title=context.text("title"), text=context.text("text"))
    announcements.announce(context.comp, context.actor, new)
    return context.done("The announcement is posted.")


def remove_announcement(context: PageContext) -> Response:
    announcements.remove_announcement(context.comp, context.actor, context.id("announcement_id"))
    return context.done("The announcement is removed.")
