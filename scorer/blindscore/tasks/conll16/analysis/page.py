"""The error analysis as one HTML file that loads nothing."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from string import Template

import msgspec

from blindscore.problems import Reading
from blindscore.tasks.conll16.analysis.report import build_report
from blindscore.tasks.conll16.analysis.texts import read_texts
from blindscore.tasks.conll16.relations import Gold, Predictions


def error_page(gold: Gold, predictions: Predictions, dataset: Path | None, task_name: str) -> str:
    """`dataset` is where the text comes from: the gold's folder, or its file."""
    texts = read_texts(dataset, gold.documents, Reading())
    report = build_report(gold, predictions, texts, task_name)
    script, style = _asset("page.js"), _asset("page.css")
    return Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "base-uri 'none'; form-action 'none'",
        script=script,
        style=style,
        # With no "<" in it, no text can end the element that holds it.
        data=msgspec.json.encode(report).decode().replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _hash(content: str) -> str:
    return f"'sha256-{b64encode(sha256(content.encode()).digest()).decode()}'"
