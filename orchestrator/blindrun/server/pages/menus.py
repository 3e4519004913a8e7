"""The site's menu."""

from blindrun.competition.folder import Competition
from blindrun.competition.pages import INDEX, TERMS, all_pages, is_published
from blindrun.server.pages.markdown import page_address

SITE = "/site"


def site_menu(comp: Competition) -> dict[str, str]:
    pages = {
        page_address(page.name): page.label
        for page in filter(is_published, all_pages(comp))
        if page.name != INDEX
    }
    terms = {path: pages.pop(path) for path in [page_address(TERMS)] if path in pages}
    return {
        SITE: "Home",
        **pages,
        f"{SITE}/boards": "Boards",
        f"{SITE}/rules": "Rules",
        **terms,
        f"{SITE}/kit": "Starter kit",
        f"{SITE}/news": "News",
        **({f"{SITE}/leaderboard": "Leaderboard"} if comp.config.site.leaderboard else {}),
        f"{SITE}/results": "Results",
    }
