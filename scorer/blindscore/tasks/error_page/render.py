"""The error analysis as one HTML file that loads nothing."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from string import Template

import msgspec

from blindscore.tasks.error_page.data import PageData


def render_page(report: PageData) -> str:
    terms = report.terms
    script, style = _asset("page.js"), _asset("page.css")
    return Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "base-uri 'none'; form-action 'none'",
        item=terms.item,
        Item=terms.item.capitalize(),
        sense=terms.sense,
        Sense=terms.sense.capitalize(),
        Wording=terms.wording.capitalize(),
        script=script,
        style=style,
        # With no "<" in it, no text can end the element that holds it.
        data=msgspec.json.encode(report).decode().replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _hash(content: str) -> str:
    return f"'sha256-{b64encode(sha256(content.encode()).digest()).decode()}'"
