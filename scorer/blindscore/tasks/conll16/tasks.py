"""The tasks `conll16` and `conll16-sense`."""

from pathlib import Path

from blindscore.counts import Counts, Scores
from blindscore.limits import ReadLimits
from blindscore.metrics import MACRO_F1, macro_f1
from blindscore.problems import InputError, Reading
from blindscore.reading.folders import find_file
from blindscore.reading.json_records import path_of, source_name
from blindscore.task import (
    Blinding,
    DatasetSummary,
    Example,
    IdKey,
    Outline,
    Preset,
    Source,
    Task,
)
from blindscore.task import Predictions as Read
from blindscore.tasks.conll16 import about
from blindscore.tasks.conll16.io import sense_output
from blindscore.tasks.conll16.io.dataset import (
    PARSES,
    RELATIONS,
    as_line,
    load_gold,
    read_dataset,
    write_dataset,
)
from blindscore.tasks.conll16.io.gold import check_ids, read_clean_records
from blindscore.tasks.conll16.io.output import read_relations, write_relations
from blindscore.tasks.conll16.io.parses import Parses
from blindscore.tasks.conll16.io.sense_output import Answers, SenseOutline, as_relations
from blindscore.tasks.conll16.io.warnings import DocumentSizes
from blindscore.tasks.conll16.metrics import rules, scorer2016
from blindscore.tasks.conll16.metrics.differences import differences
from blindscore.tasks.conll16.metrics.tallies import UNKNOWN_SENSE
from blindscore.tasks.conll16.relations import Gold, Predictions
from blindscore.tasks.conll16.senses import checked_language
from blindscore.units import TB, counted

# An imported dataset has already passed the organizer's limits, which may be above the defaults.
_IMPORTED = ReadLimits(file_size=TB, line_length=TB, records=TB)

# As the 2016 evaluator names them.
_SCOPES = {"explicit": "Explicit only", "non_explicit": "Non-explicit only"}
_COMPONENTS = {
    "parser": "Parser",
    "connective": "Explicit connective",
    "arg1": "Arg1 extraction",
    "arg2": "Arg2 extraction",
    "args": "Arg 1 Arg2 extraction",
}


class _DiscourseTask(Task[Gold, Outline, Read]):
    """What the two tasks share: their datasets, and the text and parses in their input."""

    metrics = ("rules", "scorer2016")
    unit = "document"

    def import_dataset(
        self, source: Path, target: Path, language: str | None, reading: Reading
    ) -> DatasetSummary:
        from blindscore.tasks.conll16.io.input import write_relations_without_senses

        dataset = read_dataset(source, language, reading)
        self._check_gold(dataset.gold, dataset.file, reading)
        reading.check()
        write_dataset(dataset, target)
        write_relations_without_senses(dataset.records, target, Blinding())
        documents, relations = len(dataset.parses), len(dataset.records)
        contents = f"{counted(documents, 'document')}, {counted(relations, 'relation')}"
        return DatasetSummary(language=dataset.gold.language, contents=contents)

    def load_gold(self, source: Source, language: str | None, reading: Reading) -> Gold:
        gold = load_gold(source, language, reading)
        self._check_gold(gold, source_name(source), reading)
        reading.check()
        return gold

    def language_of(self, gold: Gold) -> str:
        return gold.language

    def write_input(self, dataset: Path, target: Path, blinding: Blinding) -> IdKey:
        from blindscore.tasks.conll16.io.input import write_text_and_parses

        parses = Parses(dataset / PARSES[0], Reading(limits=_IMPORTED))
        write_text_and_parses(parses, dataset, target)
        return {}

    def overlap(self, hidden: Gold, dev: Gold) -> str | None:
        """Documents count as shared by name or, if renamed, by their size and their arguments."""
        prints = {_fingerprint(dev, doc) for doc in dev.documents} - {None}
        shared = [
            d for d in hidden.documents if d in dev.documents or _fingerprint(hidden, d) in prints
        ]
        return f"share {counted(len(shared), 'document')}" if shared else None

    def measure_name(self, scope: str, component: str, partial: bool) -> str | None:
        if partial and component == "connective":
            return None
        names = _SCOPES.get(scope, scope), _COMPONENTS.get(component, component)
        return super().measure_name(*names, partial)

    def examples(self) -> tuple[Example, ...]:
        from blindscore.tasks.conll16.presets import EXAMPLES

        return EXAMPLES[self.name]

    def _check_gold(self, gold: Gold, file: str, reading: Reading) -> None:
        """Note what makes sound gold unfit for this task."""

    def _page(self, gold: Gold, predictions: Predictions, dataset: Path | None) -> str:
        from blindscore.tasks.conll16.analysis.page import error_page

        return error_page(gold, predictions, dataset, self.name)


class ParsingTask(_DiscourseTask[DocumentSizes, Predictions]):
    """The main task: find whole relations."""

    name = "conll16"
    has_partial_match = True
    about_input = about.PARSING_INPUT
    about_output = about.PARSING_OUTPUT
    about_metrics = about.PARSING_METRICS

    def outline(self, gold: Gold, key: IdKey) -> DocumentSizes:
        return _sizes(gold)

    def read_output(
        self, source: Source, language: str | None, outline: DocumentSizes | None, reading: Reading
    ) -> Predictions:
        return read_relations(_output_file(source), checked_language(language), outline, reading)

    def write_answers(self, predictions: Predictions, target: Path) -> None:
        write_relations((r for group in predictions.documents.values() for r in group), target)

    def count(
        self, gold: Gold, predictions: Predictions, metric: str, cutoff: float | None
    ) -> Counts:
        if metric == "rules":
            return rules.count(gold, predictions, cutoff)
        if cutoff is None:
            return scorer2016.count(gold, predictions)
        from blindscore.tasks.conll16.metrics import scorer2016_partial

        return scorer2016_partial.count(gold, predictions, cutoff)

    def differences(self, gold: Gold, predictions: Predictions, scores: Scores) -> list[str]:
        return differences(gold, predictions, scores)

    def error_page(self, gold: Gold, predictions: Predictions, dataset: Path | None) -> str:
        return self._page(gold, predictions, dataset)

    def preset(self) -> Preset:
        from blindscore.tasks.conll16.presets import PRESET

        return PRESET


class SenseTask(_DiscourseTask[SenseOutline, Answers]):
    """The supplementary task: name the sense of each given relation."""

    name = "conll16-sense"
    input_options = ("implicit_connectives", "altlex_connectives")
    about_input = about.SENSE_INPUT
    about_output = about.SENSE_OUTPUT
    about_metrics = about.SENSE_METRICS

    def write_input(self, dataset: Path, target: Path, blinding: Blinding) -> IdKey:
        from blindscore.tasks.conll16.io.input import write_relations_without_senses

        super().write_input(dataset, target, blinding)
        reading = Reading(limits=_IMPORTED)
        records = [as_line(r) for _, r in read_clean_records(dataset / RELATIONS[0], reading)]
        reading.check()
        return write_relations_without_senses(records, target, blinding)

    def outline(self, gold: Gold, key: IdKey) -> SenseOutline:
        ids = sorted(r.id for group in gold.documents.values() for r in group if r.id is not None)
        shown = {int(number): int(gold_id) for number, gold_id in key.items()}
        if shown and sorted(shown.values()) != ids:
            raise InputError(
                "the gold's IDs are not those of the relations that the system was given"
            )
        return SenseOutline(shown or {number: number for number in ids}, _sizes(gold))

    def read_output(
        self, source: Source, language: str | None, outline: SenseOutline | None, reading: Reading
    ) -> Answers:
        language = checked_language(language)
        return sense_output.read_answers(_output_file(source), language, outline, reading)

    def write_answers(self, predictions: Answers, target: Path) -> None:
        sense_output.write_answers(predictions, target)

    def count(self, gold: Gold, predictions: Answers, metric: str, cutoff: float | None) -> Counts:
        both = as_relations(gold, predictions, own_spans=metric != "rules")
        return rules.accuracy(*both) if metric == "rules" else scorer2016.count(*both)

    def figures(self, counts: Counts) -> dict[str, float]:
        if counts.formula != "accuracy":
            return {}
        senses = counts.labels["all"]
        return {MACRO_F1: macro_f1(senses[one] for one in senses if one != UNKNOWN_SENSE)}

    def differences(self, gold: Gold, predictions: Answers, scores: Scores) -> list[str]:
        return differences(*as_relations(gold, predictions, own_spans=True), scores)

    def error_page(self, gold: Gold, predictions: Answers, dataset: Path | None) -> str:
        return self._page(*as_relations(gold, predictions, own_spans=False), dataset)

    def _check_gold(self, gold: Gold, file: str, reading: Reading) -> None:
        check_ids(gold, file, reading)


def _output_file(source: Source) -> Source:
    """A run's folder stands for the output in it."""
    path = path_of(source)
    if path is None or not path.is_dir():
        return source
    if output := find_file(path, ["output.json"]):
        return output
    swapped = "; the gold comes first, then the output" if find_file(path, RELATIONS) else ""
    raise InputError(f"{path}: is a folder with no output.json{swapped}")


def _sizes(gold: Gold) -> DocumentSizes:
    return {doc: gold.sizes.get(doc) for doc in sorted(gold.documents)}


def _fingerprint(gold: Gold, doc: str) -> object:
    """None for a document so small that another could have the same by chance."""
    spans = frozenset((relation.arg1, relation.arg2) for relation in gold.documents[doc])
    return (gold.sizes.get(doc), spans) if len(spans) >= 3 else None
