"""A made-up task of kind "labels"."""

import csv
import json

from blindscore import LabelsDeclaration, labels_task

STANCES = ("favor", "against", "none")


def stance_task(**changes):
    declared = {"label": "stance", "show": ("text",)} | changes
    return labels_task("stance", LabelsDeclaration(**declared))


def rows_of(labels):
    return [
        {"id": f"t{n}", "text": f"made-up text {n}", "stance": label}
        for n, label in enumerate(labels)
    ]


def answers_of(labels):
    return [{"id": f"t{n}", "label": label} for n, label in enumerate(labels)]


def write_rows(path, rows):
    """In the format that the name says."""
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], delimiter="\t" if path.suffix == ".tsv" else ",")
        writer.writeheader()
        writer.writerows(rows)
    return path
