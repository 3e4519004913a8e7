"""The tasks `disrpt-seg`, `disrpt-conn` and `disrpt-rel`.

What scoring does not need is imported where it is used, since start-up is most of a score's time.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from blindscore.counts import Counts, Scores, rounded
from blindscore.metrics import MACRO_F1, macro_f1
from blindscore.problems import Reading
from blindscore.task import (
    Blinding,
    CorpusFiles,
    DatasetSummary,
    Example,
    IdKey,
    Outline,
    Predictions,
    Preset,
    Source,
    Task,
)
from blindscore.tasks.disrpt import about, row_output, word_output
from blindscore.tasks.disrpt.files import RELATIONS, WORD_KINDS, pair_corpora
from blindscore.tasks.disrpt.gold import RowGold, WordGold, load_rows, load_words
from blindscore.tasks.disrpt.metrics import count_labels, count_spans
from blindscore.tasks.disrpt.row_output import RowAnswers, RowOutline
from blindscore.tasks.disrpt.tags import CONNECTIVES, SEGMENTS, Scheme
from blindscore.tasks.disrpt.word_output import WordAnswers, WordOutline

Gold = TypeVar("Gold", bound=WordGold | RowGold)


class _DisrptTask(Task[Gold, Outline, Predictions]):
    metrics = ("rules", "scorer2025")
    unit = "document"
    family = "disrpt"
    kinds: tuple[str, ...]
    scheme: Scheme | None = None

    def import_dataset(
        self, source: Path, target: Path, language: str | None, reading: Reading
    ) -> DatasetSummary:
        from blindscore.tasks.disrpt.importing import import_split

        return import_split(source, target, self.scheme, language, reading)

    def language_of(self, gold: Gold) -> str:
        return gold.language

    def output_names_for(self, corpus: str | None) -> tuple[str, ...]:
        return (*self.output_names, *(f"{corpus}_test.{kind}" for kind in self.kinds if corpus))

    def fingerprint(self, gold: Gold) -> Any:
        from blindscore.tasks.disrpt.overlap import fingerprint

        return fingerprint(gold)

    def overlap(self, hidden: Gold, dev: Gold) -> str | None:
        from blindscore.tasks.disrpt.overlap import describe_overlap

        return describe_overlap(self.fingerprint(hidden), self.fingerprint(dev))

    def pair_corpora(self, gold: Path, output: Path, reading: Reading) -> Mapping[str, CorpusFiles]:
        return pair_corpora(gold, output, self.name, self.kinds, reading)

    def preset(self) -> Preset:
        from blindscore.tasks.disrpt.presets import PRESET

        return PRESET

    def examples(self) -> tuple[Example, ...]:
        from blindscore.tasks.disrpt.systems import EXAMPLES

        return EXAMPLES[self.name]


class _WordTask(_DisrptTask[WordGold, WordOutline, WordAnswers]):
    output_names = ("output.tok", "output.conllu")
    input_options = ("treebanked", "document_names")
    about_input = about.WORD_INPUT
    kinds = WORD_KINDS
    scheme: Scheme

    def load_gold(self, source: Source, language: str | None, reading: Reading) -> WordGold:
        return load_words(source, self.scheme, language, reading)

    def write_input(self, dataset: Path, target: Path, blinding: Blinding) -> IdKey:
        from blindscore.tasks.disrpt.input import write_word_input

        return write_word_input(dataset, target, blinding)

    def outline(self, gold: WordGold, key: IdKey) -> WordOutline:
        return word_output.outline_words(gold, key)

    def read_output(
        self, source: Source, language: str | None, outline: WordOutline | None, reading: Reading
    ) -> WordAnswers:
        return word_output.read_word_answers(source, self.scheme, outline, reading)

    def write_answers(self, predictions: WordAnswers, target: Path) -> None:
        word_output.write_word_answers(predictions, self.scheme, target)

    def count(
        self, gold: WordGold, predictions: WordAnswers, metric: str, cutoff: float | None
    ) -> Counts:
        tags = {one.name: one.tags for one in gold.files[predictions.kind].documents}
        return count_spans(tags, predictions.tags, self.scheme.component, metric)

    def error_page(self, gold: WordGold, predictions: WordAnswers, dataset: Path | None) -> str:
        from blindscore.tasks.disrpt.analysis import word_page

        return word_page(gold, predictions, self.scheme)


class SegmentationTask(_WordTask):
    name = SEGMENTS.task
    scheme = SEGMENTS
    about_output = about.SEGMENT_OUTPUT
    about_metrics = about.SEGMENT_METRICS


class ConnectiveTask(_WordTask):
    name = CONNECTIVES.task
    scheme = CONNECTIVES
    about_output = about.CONNECTIVE_OUTPUT
    about_metrics = about.CONNECTIVE_METRICS

    def differences(self, gold: WordGold, predictions: WordAnswers, scores: Scores) -> list[str]:
        [metric] = set(self.metrics) - {scores.metric}
        other = self.score(gold, predictions, metric)
        if other.counts.totals == scores.counts.totals:
            return []
        return [
            f"Under {metric}, F1 is {rounded(other.value)}. The 2025 scorer lets a stray I tag "
            "spoil the next connective, and a span run over a document's end."
        ]


class RelationTask(_DisrptTask[RowGold, RowOutline, RowAnswers]):
    name = RELATIONS
    output_names = ("output.rels",)
    input_options = ("rel_type", "document_names")
    about_input = about.RELATION_INPUT
    about_output = about.RELATION_OUTPUT
    about_metrics = about.RELATION_METRICS
    kinds = ("rels",)

    def load_gold(self, source: Source, language: str | None, reading: Reading) -> RowGold:
        return load_rows(source, language, reading)

    def write_input(self, dataset: Path, target: Path, blinding: Blinding) -> IdKey:
        from blindscore.tasks.disrpt.input import write_row_input

        return write_row_input(dataset, target, blinding)

    def outline(self, gold: RowGold, key: IdKey) -> RowOutline:
        return row_output.outline_rows(gold, key)

    def read_output(
        self, source: Source, language: str | None, outline: RowOutline | None, reading: Reading
    ) -> RowAnswers:
        return row_output.read_row_answers(source, outline, reading)

    def write_answers(self, predictions: RowAnswers, target: Path) -> None:
        row_output.write_row_answers(predictions, target)

    def count(
        self, gold: RowGold, predictions: RowAnswers, metric: str, cutoff: float | None
    ) -> Counts:
        row_output.refuse_copied_labels(gold, predictions)
        return count_labels(gold.file, predictions.labels)

    def figures(self, counts: Counts) -> dict[str, float]:
        return {MACRO_F1: macro_f1(counts.labels["all"].values())}

    def error_page(self, gold: RowGold, predictions: RowAnswers, dataset: Path | None) -> str:
        from blindscore.tasks.disrpt.analysis import row_page

        row_output.refuse_copied_labels(gold, predictions)
        return row_page(gold, predictions, dataset)
