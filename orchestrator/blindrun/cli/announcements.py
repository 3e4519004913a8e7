"""`announce` and `news`."""

from pathlib import Path

import click

from blindrun.cli.context import connect
from blindrun.competition.config.datetimes import format_datetime
from blindrun.competition.names import required_text
from blindrun.competition.site.announcements import LONGEST_TEXT, NewAnnouncement
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show, show_done, show_json, show_problems, tell
from blindscore.problems import Reading
from blindscore.reading.text import read_text


@click.command()
@click.argument("title", required=False)
@click.argument("text", default="")
@click.option("--file", type=PATH, help="Take the text from this Markdown file.")
@click.option("--remove", type=int, metavar="ID", help="Take this announcement off the site.")
@format_option
def announce(
    title: str | None, text: str, file: Path | None, remove: int | None, as_json: bool
) -> None:
    """Post an announcement, and mail it to the teams.

    TEXT is Markdown. Mail is sent only if competition.toml has a [mail] table.
    """
    if (title is None) == (remove is None) or (file and (text or title is None)):
        raise click.UsageError("give a TITLE, with TEXT or --file, or else only --remove ID")
    if remove is not None:
        removed = connect().remove_announcement(remove)
        show_done(as_json, removed, f"Removed announcement {removed.id}: {removed.title}")
        return
    if file:
        reading = Reading()
        text = required_text(read_text(file, reading), str(file), LONGEST_TEXT)
        show_problems(reading.problems)
    posted = connect().announce(NewAnnouncement(title=title or "", text=text))
    show_done(as_json, posted, f"Posted announcement {posted.id}: {posted.title}")


@click.command()
@format_option
def news(as_json: bool) -> None:
    """Show the organizer's announcements."""
    posted = connect().announcements()
    if as_json:
        show_json(posted)
        return
    if not posted:
        tell("Nothing has been announced.")
    for one in posted:
        show(f"{one.id}. {one.title} ({format_datetime(one.posted)})")
        for line in one.text.splitlines():
            show(f"   {line}")
        show()
