"""The task that a declaration of kind "labels" describes."""

import sys
from collections import Counter
from hashlib import sha256
from pathlib import Path
from types import MappingProxyType
from typing import Any

import msgspec
from msgspec.structs import replace

from blindscore.counts import Counts, Scores, Tally
from blindscore.declarations import LabelsDeclaration
from blindscore.limits import ReadLimits
from blindscore.metrics import MACRO_F1, label_tallies, macro_f1, macro_f1_counts, shown_labels
from blindscore.problems import CopiedLabels, InputError, Reading, did_you_mean
from blindscore.reading.folders import find_file, find_gold
from blindscore.reading.json_records import path_of, shown
from blindscore.task import Blinding, DatasetSummary, IdKey, Source, Task
from blindscore.tasks.labels import output
from blindscore.tasks.labels.gold import STORED_SUFFIX, Gold, declared_labels, read_gold, write_gold
from blindscore.tasks.labels.input import write_items
from blindscore.tasks.labels.leaks import check_shown, describe_overlap
from blindscore.tasks.labels.output import Answers, Outline
from blindscore.tasks.labels.spelling import Spellings
from blindscore.units import counted

UNDETERMINED = "und"
"""ISO 639's code for a language that is not stated."""

_NO_LIMITS = ReadLimits(file_size=sys.maxsize, line_length=sys.maxsize, records=sys.maxsize)
_STRAYS_NAMED = 5


class LabelsTask(Task[Gold, Outline, Answers]):
    output_names = ("output.jsonl",)
    about_output = (
        "`$outputDir/output.jsonl`, with a line for each item: a JSON object with its `id` and "
        "your `label`."
    )
    about_metrics = MappingProxyType(
        {
            "accuracy": "Accuracy: the share of items that get the right label.",
            MACRO_F1: "Macro-F1: the mean of the labels' F1, so a rare label counts as much as a "
            "frequent one.",
        }
    )

    def __init__(self, name: str, declaration: LabelsDeclaration) -> None:
        self.name, self.declaration = name, declaration
        self.metrics = tuple(dict.fromkeys((declaration.metric, "accuracy", MACRO_F1)))
        self._listed = declared_labels(declaration)
        self.revision = _digest(declaration.id, declaration.label, sorted(self._listed))
        self.input_revision = _digest(declaration.id, declaration.show)
        self.about_input = (
            "`$inputDataset/input.jsonl`, with a line for each item: a JSON object with "
            f"{', '.join(f'`{key}`' for key in dict.fromkeys(('id', *declaration.show)))}."
        )

    def import_dataset(
        self, source: Path, target: Path, language: str | None, reading: Reading
    ) -> DatasetSummary:
        file = find_gold(source, self._stored_name)
        gold = read_gold(file, self.declaration, language or UNDETERMINED, reading, whole=True)
        check_shown(gold.items, str(file), reading)
        reading.check()
        write_gold(gold.items, self.declaration, target / self._stored_name)
        labels = {item.label for item in gold.items}
        contents = f"{counted(len(gold.items), 'item')}, {counted(len(labels), 'label')}"
        return DatasetSummary(language=gold.language, contents=contents)

    def load_gold(self, source: Source, language: str | None, reading: Reading) -> Gold:
        if path := path_of(source):
            source = find_gold(path, self._stored_name)
        return read_gold(source, self.declaration, language or UNDETERMINED, reading, whole=False)

    def language_of(self, gold: Gold) -> str:
        return gold.language

    def write_input(self, dataset: Path, target: Path, blinding: Blinding) -> IdKey:
        # The import has checked this file, under limits that may have been raised.
        file, reading = find_gold(dataset, self._stored_name), Reading(limits=_NO_LIMITS)
        gold = read_gold(file, replace(self.declaration, labels=()), "", reading, whole=True)
        return write_items(gold.items, target, blinding)

    def outline(self, gold: Gold, key: IdKey) -> Outline:
        ids = {item.id: item.id for item in gold.items}
        if key and set(key.values()) != ids.keys():
            raise InputError("the gold's ids are not those of the items that the system was given")
        texts = {item.id: item.shown for item in gold.items}
        if key:
            return Outline(dict(key), [], texts, hidden=True)
        return Outline(ids, gold.columns, texts)

    def read_output(
        self, source: Source, language: str | None, outline: Outline | None, reading: Reading
    ) -> Answers:
        if (path := path_of(source)) and path.is_dir():
            source = find_file(path, self.output_names) or path
        return output.read_answers(source, self.declaration, outline, reading)

    def write_answers(self, predictions: Answers, target: Path) -> None:
        output.write_answers(predictions, target)

    def output_schema(self) -> dict[str, Any]:
        return output.output_schema(self.name, self.declaration)

    def count(self, gold: Gold, predictions: Answers, metric: str, cutoff: float | None) -> Counts:
        pairs = self._pairs(gold, predictions)
        tallies = label_tallies(pairs.values())
        named = shown_labels(tallies, self._listed)
        unanswered = sum(not label for label in predictions.labels.values())
        strays = len(pairs) - unanswered - sum(tally.predicted for tally in named.values())
        faults = {
            "unknown_labels" if self._listed else "labels_not_in_gold": strays,
            "unanswered": unanswered,
        }
        facts: dict[str, str | int | float] = {name: n for name, n in faults.items() if n}
        total = Tally(sum(tally.correct for tally in tallies.values()), len(pairs), len(pairs))
        if metric == MACRO_F1:
            figures = {"accuracy": total.correct / total.gold}
            return macro_f1_counts(pairs, known=self._listed, figures=figures, facts=facts)
        return Counts(
            formula="accuracy",
            main="accuracy",
            totals={"all": {"accuracy": total}},
            units={item: Tally(int(a == b), 1, 1) for item, (a, b) in pairs.items()},
            labels={"all": named},
            facts=facts,
            figures={MACRO_F1: macro_f1(tallies.values())},
        )

    def differences(self, gold: Gold, predictions: Answers, scores: Scores) -> list[str]:
        known = {item.label for item in gold.items} | set(self._listed)
        strays = Counter(b for _, b in self._pairs(gold, predictions).values() if b not in known)
        del strays[""]
        return [
            f"The gold never has {shown(label)}, the answer on {counted(count, 'item')}"
            + (did_you_mean(label, known) or ".")
            for label, count in strays.most_common(_STRAYS_NAMED)
        ]

    def error_page(self, gold: Gold, predictions: Answers, dataset: Path | None) -> str:
        from blindscore.tasks.labels.analysis import error_page

        return error_page(self.name, gold, self._pairs(gold, predictions))

    def overlap(self, hidden: Gold, dev: Gold) -> str | None:
        return describe_overlap(hidden.items, dev.items)

    @property
    def _stored_name(self) -> str:
        return self.name + STORED_SUFFIX

    def _pairs(self, gold: Gold, predictions: Answers) -> dict[str, tuple[str, str]]:
        """Each item's gold label and answer, the latter in the gold's spelling.

        An answer outside the declared labels is as none: wrong, but no class of its own.
        """
        labels = Spellings(self._listed or (item.label for item in gold.items))
        spelled = {
            one: labels.find(one) or ("" if self._listed else one)
            for one in set(predictions.labels.values())
        }
        pairs = {item.id: (item.label, spelled[predictions.labels[item.id]]) for item in gold.items}
        if predictions.rivals and all(a == b for a, b in pairs.values()):
            rivals = " or ".join(map(shown, predictions.rivals[:8]))
            raise CopiedLabels(
                "the output's label is the gold's on every item, so it looks copied, and the "
                f"system's answers may be in {rivals}. {output.NAME_IT}"
            )
        return pairs


def _digest(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts)).hexdigest()[:12]
