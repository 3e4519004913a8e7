"""The JSON API of announcements."""

from typing import Annotated

from fastapi import APIRouter, Response

from blindrun.client.protocol import API
from blindrun.competition.site import announcements
from blindrun.competition.site.announcements import Announcement, NewAnnouncement
from blindrun.server.auth import Comp, Member, Organizer
from blindrun.server.json_bodies import JsonResponse, json_body
from blindrun.server.openapi import described

router = APIRouter(
    prefix=API,
    default_response_class=Response,
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/announcements", **described(gives=list[Announcement]))
def list_announcements(comp: Comp, actor: Member) -> Response:
    """The organizer's announcements, oldest first."""
    return JsonResponse(announcements.list_announcements(comp, actor))


@router.post("/announcements", **described(takes=NewAnnouncement, gives=Announcement, status=201))
def announce(
    comp: Comp, actor: Organizer, new: Annotated[NewAnnouncement, json_body(NewAnnouncement)]
) -> Response:
    """Post an announcement, and mail it to the teams if mail is set up."""
    return JsonResponse(announcements.announce(comp, actor, new), 201)


@router.post("/announcements/{announcement_id}/remove", **described(gives=Announcement))
def remove_announcement(comp: Comp, actor: Organizer, announcement_id: int) -> Response:
    """Take an announcement off the site."""
    return JsonResponse(announcements.remove_announcement(comp, actor, announcement_id))
