"""The tasks `copa` and `copal-id`."""

import re
import sys
from collections import Counter
from pathlib import Path
from types import MappingProxyType

from msgspec.structs import replace

from blindscore.counts import Counts, Scores, Tally
from blindscore.limits import ReadLimits
from blindscore.problems import CopiedLabels, InputError, Place, Reading
from blindscore.reading.csv_tables import plain_heading
from blindscore.reading.folders import find_gold
from blindscore.reading.json_records import path_of, shown, source_name
from blindscore.task import Blinding, DatasetSummary, Example, IdKey, Preset, Source, Task
from blindscore.tasks.copa import presets, variants
from blindscore.tasks.copa.gold import read_items, write_items
from blindscore.tasks.copa.input import write_questions
from blindscore.tasks.copa.items import CATEGORIES, QUESTIONS, Answers, Asked, Gold, Item, Outline
from blindscore.tasks.copa.languages import is_english
from blindscore.tasks.copa.output import NAME_IT, read_answers, write_answers
from blindscore.tasks.copa.overlap import describe_overlap

_XCOPA_NAME = re.compile(r"(?:val|test)\.([a-z]{2})\.jsonl(?:\.gz)?")
_NO_LIMITS = ReadLimits(file_size=sys.maxsize, line_length=sys.maxsize, records=sys.maxsize)


class CopaTask(Task[Gold, Outline, Answers]):
    name = "copa"
    output_names = ("output.json", "choices.txt")
    categories: tuple[str, ...] = ()
    reads_logs = True
    about_input = (
        "`$inputDataset/questions.jsonl` has an item on each line: its `idx`, `premise`, "
        "`question` (cause or effect), `choice1` and `choice2`."
    )
    about_output = (
        '`$outputDir/output.json`, with a line for each item, such as `{"idx": 7, "label": 0}`. '
        "The label 0 chooses the first alternative, and 1 the second."
    )
    about_metrics = MappingProxyType(
        {"accuracy": "Accuracy: the share of items answered rightly. Chance is 0.5."}
    )

    def import_dataset(
        self, source: Path, target: Path, language: str | None, reading: Reading
    ) -> DatasetSummary:
        file = find_gold(source, self._stored_name)
        items, _ = read_items(file, self.categories, reading, whole=True)
        language = self._language(language, file, items, reading)
        reading.check()
        write_items(items, target / self._stored_name)
        asked = Counter(item.text.question for item in items)
        return DatasetSummary(
            language=language,
            contents=f"{len(items):,} items ({asked['cause']:,} cause, {asked['effect']:,} effect)",
            variant=self._variant(items, file),
        )

    def load_gold(self, source: Source, language: str | None, reading: Reading) -> Gold:
        path = path_of(source)
        file = None if path is None else find_gold(path, self._stored_name)
        items, columns = read_items(file or source, self.categories, reading)
        language = self._language(language, file or source, items, reading)
        reading.check()
        return Gold(language=language, items=items, columns=columns)

    def language_of(self, gold: Gold) -> str:
        return gold.language

    def write_input(self, dataset: Path, target: Path, blinding: Blinding) -> IdKey:
        # The import has checked this file, under limits that may have been raised.
        items, _ = read_items(find_gold(dataset, self._stored_name), (), Reading(limits=_NO_LIMITS))
        return write_questions(items, target, blinding)

    def outline(self, gold: Gold, key: IdKey) -> Outline:
        asked = {item.id: Asked(item.id, item.text, bool(key)) for item in gold.items}
        return {shown_id: asked[gold_id] for shown_id, gold_id in key.items()} if key else asked

    def read_output(
        self, source: Source, language: str | None, outline: Outline | None, reading: Reading
    ) -> Answers:
        return read_answers(source, outline, reading)

    def write_answers(self, predictions: Answers, target: Path) -> None:
        write_answers(predictions, target)

    def count(self, gold: Gold, predictions: Answers, metric: str, cutoff: float | None) -> Counts:
        units = {}
        right: Counter[str] = Counter()
        asked: Counter[str] = Counter()
        for item in gold.items:
            if predictions.subset and item.id not in predictions.labels:
                continue
            correct = int(predictions.labels.get(item.id) == item.label)
            units[item.id] = Tally(correct, 1, 1)
            for scope in ("all", item.text.question, *item.categories):
                right[scope] += correct
                asked[scope] += 1
        rivals = [key for key in predictions.rivals if plain_heading(key) not in gold.columns]
        if rivals and right["all"] == asked["all"]:
            raise CopiedLabels(
                "the output's label is the gold's on every item, so it looks copied, and the "
                f"system's answers may be in {' or '.join(map(shown, rivals[:8]))}. {NAME_IT}"
            )
        facts: dict[str, str | float] = {"protocol": predictions.protocol, "chance": 0.5}
        facts |= self._facts(gold)
        if predictions.subset:
            facts["subset"] = f"partial, {len(units):,} of {len(gold.items):,} items"
            facts.pop("human", None)
        if predictions.filter:
            facts["filter"] = predictions.filter
        return Counts(
            formula="accuracy",
            main="accuracy",
            totals={
                scope: {"accuracy": Tally(right[scope], asked[scope], asked[scope])}
                for scope in ("all", *QUESTIONS, *self.categories)
                if asked[scope]
            },
            units=units,
            facts=facts,
        )

    def score(
        self,
        gold: Gold,
        predictions: Answers,
        metric: str | None = None,
        *,
        cutoff: float | None = None,
        lenient: bool = False,
    ) -> Scores:
        if cutoff is not None:
            raise InputError(
                f"the task {self.name} has no partial match; --subset scores a part of the items"
            )
        scores = super().score(gold, predictions, metric, lenient=lenient)
        marks = f"|subset:{len(predictions.labels)}/{len(gold.items)}" if predictions.subset else ""
        marks += f"|filter:{predictions.filter}" if predictions.filter else ""
        return replace(scores, signature=scores.signature + marks)

    def overlap(self, hidden: Gold, dev: Gold) -> str | None:
        return describe_overlap(hidden.items, dev.items)

    def preset(self) -> Preset:
        return presets.COPA

    def examples(self) -> tuple[Example, ...]:
        return presets.EXAMPLES

    @property
    def _stored_name(self) -> str:
        return f"{self.name}-gold.jsonl"

    def _language(
        self, given: str | None, source: Source, items: tuple[Item, ...], reading: Reading
    ) -> str:
        if given:
            return given
        xcopa = _XCOPA_NAME.fullmatch(Path(source_name(source)).name)
        language = xcopa[1] if xcopa else "id" if variants.published(items) else "en"
        if is_english(items) not in (None, language == "en"):
            looks = "does not look" if language == "en" else "looks"
            message = f"the language {language} is assumed, but the text {looks} English"
            remedy = "Give its language with --language."
            reading.warn("language assumed", Place(message, source_name(source)), remedy)
        return language

    def _variant(self, items: tuple[Item, ...], file: Path) -> str | None:
        return None

    def _facts(self, gold: Gold) -> dict[str, str | float]:
        return {}


class CopalTask(CopaTask):
    name = "copal-id"
    categories = CATEGORIES

    def preset(self) -> Preset:
        return presets.COPAL_ID

    def _language(
        self, given: str | None, source: Source, items: tuple[Item, ...], reading: Reading
    ) -> str:
        if given not in (None, "id"):
            raise InputError(
                f"both variants of copal-id are in the language id, not {given!r}; "
                "the task copa takes any language"
            )
        if not given and is_english(items):
            place = Place("copal-id is Indonesian, but the text looks English", source_name(source))
            reading.warn("language assumed", place, "The task copa takes any language.")
        return "id"

    def _variant(self, items: tuple[Item, ...], file: Path) -> str:
        return variants.variant_of(items, file.name)

    def _facts(self, gold: Gold) -> dict[str, str | float]:
        known = variants.published(gold.items)
        return {"human": known.human, "variant": known.variant} if known else {}
