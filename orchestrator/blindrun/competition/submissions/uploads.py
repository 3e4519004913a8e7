"""A folder that comes as a manifest, and then as the files that its team has not sent before.

A team is believed to have a file only once it has sent the bytes. The pool is asked about no
other, so no answer depends on what other teams have.
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Annotated

import msgspec
from msgspec import Meta, Struct

from blindrun.competition.access import Actor, NotFound, Refused
from blindrun.competition.folder import Competition
from blindrun.competition.records.files import note_files, team_files
from blindrun.competition.submissions.rules import check_storage, out_of_storage
from blindrun.competition.teams.teams import Team, find_team
from blindrun.storage.folders import size_on_disk
from blindrun.storage.listing import (
    Item,
    Listing,
    decode_listing,
    distinct_files,
    encode_listing,
    listing_digest,
    read_manifest,
)
from blindrun.storage.pending import pending_name
from blindrun.storage.store import Staged, is_small
from blindscore.problems import InputError
from blindscore.units import MB, format_size

BATCH_SIZE = 8 * MB
"""The most that one request brings, headings included, and so the most that a cut loses."""
OPEN_UPLOADS = 8

_LONGEST_HEADING = 200


class Upload(Struct, frozen=True):
    """`missing` gives, by digest, the byte from which the server lacks a file."""

    id: str
    missing: dict[str, int]


class Piece(Struct, frozen=True, array_like=True):
    """A line that heads `length` bytes, from `offset` on, of the file with this digest and size."""

    digest: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}$", max_length=64)]
    size: Annotated[int, Meta(ge=1, le=2**60)]
    offset: Annotated[int, Meta(ge=0)]
    length: Annotated[int, Meta(ge=1, le=BATCH_SIZE)]


def begin_upload(comp: Competition, actor: Actor, team: str | None, manifest: Path) -> Upload:
    """Also to go on with one: the same folder has the same id."""
    owner = find_team(comp, actor, team)
    with manifest.open("rb") as file:
        listing = read_manifest(file, "the folder's manifest", comp.config.reading)
    digest, pending = listing_digest(listing), comp.store.pending(owner.id)
    lacking = _not_stored(comp, owner, listing)
    received = pending.received(lacking)
    missing = {name: item for name, item in lacking.items() if received.get(name) != item.size}
    if sum(item.size for item in missing.values()) > (most := comp.config.server.upload_size):
        raise Refused(f"that is too large: this server takes {format_size(most)} at a time")
    try:
        check_storage(comp, actor, 0, listing)
    except Refused:
        # What a team gave up on must not keep it from sending something else.
        pending.drop(lacking, others=True)
        check_storage(comp, actor, 0, listing)
    with comp.store.staging.temporary() as scratch:
        (scratch / digest).write_bytes(encode_listing(listing))
        pending.folder.mkdir(parents=True, exist_ok=True)
        (scratch / digest).replace(_manifest_file(comp, owner, digest))
    now = time.time()
    with comp.db.transaction():
        comp.db.change(
            "INSERT OR IGNORE INTO uploads VALUES (?, ?, ?, ?)", owner.id, digest, now, now
        )
        _note_activity(comp, owner, digest)
        newest = "SELECT digest FROM uploads WHERE team_id = ? ORDER BY active DESC"
        for [old] in comp.db.all(newest, owner.id)[OPEN_UPLOADS:]:
            _forget(comp, owner, old)
    return Upload(digest, {item.content: received.get(name, 0) for name, item in missing.items()})


def receive_pieces(
    comp: Competition, actor: Actor, team: str | None, upload: str, batch: Path
) -> None:
    """`batch` holds each piece's line and then its bytes."""
    owner = find_team(comp, actor, team)
    _times(comp, owner, upload)
    pending, room = comp.store.pending(owner.id), check_storage(comp, actor, 0)
    with batch.open("rb") as file:
        for piece, data in _pieces(file):
            if room is not None:
                # By what is there, not by `offset`: a piece sent again takes no more room.
                there = pending.size_of(piece.digest, piece.size)
                end = size_on_disk(piece.offset + piece.length)
                room -= max(0, end - (size_on_disk(there) if there else 0))
                if room < 0:
                    raise out_of_storage(comp, owner.id)
            if not pending.write(piece.digest, piece.size, piece.offset, data):
                raise Refused(
                    f"what came of the file {piece.digest} does not add up to that digest. "
                    "Did it change during the upload? Submit again"
                )
    _note_activity(comp, owner, upload)


def upload_began(comp: Competition, actor: Actor, team: str | None, upload: str) -> float:
    """The time at which a submission of this upload counts as made. Ask before freezing it.

    An upload that lay idle for longer than `upload_grace` begins anew.
    """
    began, active = _times(comp, find_team(comp, actor, team), upload)
    now = time.time()
    earliest = now - comp.config.server.upload_grace
    return now if active < earliest else max(began, earliest)


def uploaded_listing(comp: Competition, team: Team, upload: str) -> list[Item]:
    _times(comp, team, upload)
    return decode_listing(_manifest_file(comp, team, upload).read_bytes())


def assemble_upload(comp: Competition, team: Team, listing: Listing, target: Path) -> Staged:
    """Fill the empty folder `target`, from nothing but what the team itself has sent."""
    pending, stored = comp.store.pending(team.id), _stored_copies(comp, team, listing)
    sizes, sources = pending.sizes(), {}
    for key, item in distinct_files(listing).items():
        name = pending_name(item.content, item.size)
        source = str(pending.folder / name) if name in sizes else stored(item)
        if source is None:
            raise Refused(f"{item.name[:200]!r} has not been sent, or has expired; submit again")
        sources[key, item.size] = source
    if any((item.key, item.size) not in sources for item in listing if item.size):
        raise InputError("the folder's manifest gives one file two sizes")
    try:
        return comp.store.assemble(
            listing, target, lambda one: Path(sources[one.key, one.size]), pending.folder
        )
    except (InputError, FileNotFoundError) as error:
        pending.drop({pending_name(item.content, item.size) for item in listing})
        raise Refused("a file that was sent earlier is no longer whole; submit again") from error


def end_upload(comp: Competition, team: Team, upload: str, listing: Listing) -> None:
    """Its time serves for one submission. Its new files stay until they are stored, or expire."""
    held = team_files(comp.db, team.id)
    repairs = {pending_name(item.content, item.size) for item in listing if item.key in held}
    comp.store.pending(team.id).drop(repairs)
    _forget(comp, team, upload)


def _forget(comp: Competition, team: Team, upload: str) -> None:
    comp.db.change("DELETE FROM uploads WHERE team_id = ? AND digest = ?", team.id, upload)
    _manifest_file(comp, team, upload).unlink(missing_ok=True)


def _stored_copies(comp: Competition, team: Team, listing: Listing) -> Callable[[Item], str | None]:
    """Gives a function that finds a file's bytes among the team's stored files, if still whole."""
    note_files(comp.db, comp.store)
    held, pool, thorough = team_files(comp.db, team.id), comp.store.pool, is_small(listing)

    def find(item: Item) -> str | None:
        if held.get(item.key) != item.size:
            item = item._replace(kind="file" if item.kind == "program" else "program")
        whole = held.get(item.key) == item.size and pool.holds(item, thorough=thorough)
        return pool.path(item.key) if whole else None

    return find


def _not_stored(comp: Competition, team: Team, listing: Listing) -> dict[str, Item]:
    stored, files = _stored_copies(comp, team, listing), distinct_files(listing).values()
    return {pending_name(item.content, item.size): item for item in files if not stored(item)}


def _manifest_file(comp: Competition, team: Team, upload: str) -> Path:
    return comp.store.pending(team.id).folder / f"{upload}.manifest"


def _times(comp: Competition, team: Team, upload: str) -> tuple[float, float]:
    sql = "SELECT began, active FROM uploads WHERE team_id = ? AND digest = ?"
    rows = comp.db.all(sql, team.id, upload)
    if not (rows and _manifest_file(comp, team, upload).exists()):
        raise NotFound("the team has no such upload, or it has expired; submit again")
    return rows[0]["began"], rows[0]["active"]


def _note_activity(comp: Competition, team: Team, upload: str) -> None:
    comp.db.change(
        "UPDATE uploads SET began = CASE WHEN active < ?1 - ?2 THEN ?1 ELSE began END, active = ?1"
        " WHERE team_id = ?3 AND digest = ?4",
        *(time.time(), comp.config.server.upload_grace, team.id, upload),
    )


def _pieces(file: IO[bytes]) -> Iterator[tuple[Piece, bytes]]:
    while line := file.readline(_LONGEST_HEADING):
        try:
            piece = msgspec.json.decode(line, type=Piece)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"a piece's heading is faulty: {error}") from error
        data = file.read(piece.length)
        if len(data) < piece.length or piece.offset + piece.length > piece.size:
            raise InputError(f"a piece of the file {piece.digest} does not fit its heading")
        yield piece, data
