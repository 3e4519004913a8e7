"""The error analysis of the CoNLL tasks."""

from pathlib import Path

from blindscore.problems import Reading
from blindscore.tasks.conll16.analysis.report import build_report
from blindscore.tasks.conll16.analysis.texts import read_texts
from blindscore.tasks.conll16.relations import Gold, Predictions
from blindscore.tasks.error_page.render import render_page


def error_page(gold: Gold, predictions: Predictions, dataset: Path | None, task_name: str) -> str:
    """`dataset` is where the text comes from: the gold's folder, or its file."""
    texts = read_texts(dataset, gold.documents, Reading())
    return render_page(build_report(gold, predictions, texts, task_name))
