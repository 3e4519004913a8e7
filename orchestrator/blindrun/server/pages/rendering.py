"""The templates, and how they write values."""

from collections.abc import Iterable, Mapping

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from blindrun.competition.config.datetimes import format_datetime
from blindrun.competition.runs.views import RunView
from blindrun.server.auth import CSRF_FIELD
from blindrun.server.pages.markdown import to_html
from blindscore.table import figure
from blindscore.units import counted, format_seconds, format_size
from blindscore.version import __version__


def _sentence(message: str) -> str:
    """Messages are worded to follow "error:" on the command line."""
    begun = message[0].upper() + message[1:] if message.partition(" ")[0].isalpha() else message
    return begun if not begun or begun.endswith((".", "?", "!")) else f"{begun}."


def _options(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, name) for name in names]


def is_under_way(run: RunView) -> bool:
    return run.state in ("queued", "running")


_environment = Environment(
    loader=ChoiceLoader([PackageLoader("blindrun.server"), PackageLoader("blindrun.report")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.globals.update(version=__version__, csrf_field=CSRF_FIELD)
_environment.tests.update(under_way=is_under_way)
_environment.filters.update(
    counted=counted,
    figure=figure,
    markdown=to_html,
    moment=format_datetime,
    options=_options,
    seconds=format_seconds,
    sentence=_sentence,
    size=format_size,
    words=lambda name: name.replace("_", " "),
)


def render(template: str, values: Mapping[str, object]) -> bytes:
    return _environment.get_template(template).render(values).encode(errors="backslashreplace")
