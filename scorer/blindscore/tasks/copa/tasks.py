"""The tasks `copa` and `copal-id`."""

import re
from collections import Counter
from pathlib import Path

from blindscore.counts import Counts, Tally
from blindscore.problems import InputError, Reading
from blindscore.reading.json_records import path_of
from blindscore.task import Blinding, DatasetSummary, Example, IdKey, Preset, Source, Task
from blindscore.tasks.copa import presets, variants
from blindscore.tasks.copa.gold import find_gold, read_items, write_items
from blindscore.tasks.copa.input import write_questions
from blindscore.tasks.copa.items import CATEGORIES, QUESTIONS, Answers, Asked, Gold, Item, Outline
from blindscore.tasks.copa.output import read_answers, write_answers
from blindscore.tasks.copa.overlap import describe_overlap

_XCOPA_NAME = re.compile(r"(?:val|test)\.([a-z]{2})\.jsonl(?:\.gz)?")


class CopaTask(Task[Gold, Outline, Answers]):
    name = "copa"
    output_names = ("output.json", "choices.txt")
    categories: tuple[str, ...] = ()

    def import_dataset(
        self, source: Path, target: Path, language: str | None, reading: Reading
    ) -> DatasetSummary:
        file = find_gold(source, self._stored_name)
        language = self._language(language, file)
        items = read_items(file, self.categories, reading, whole=True)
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
        return Gold(
            language=self._language(language, file),
            items=read_items(file or source, self.categories, reading),
        )

    def language_of(self, gold: Gold) -> str:
        return gold.language

    def write_input(self, dataset: Path, target: Path, blinding: Blinding) -> IdKey:
        return write_questions(self.load_gold(dataset, None, Reading()).items, target, blinding)

    def outline(self, gold: Gold, key: IdKey) -> Outline:
        asked = {item.id: Asked(item.id, item.text.premise) for item in gold.items}
        return {shown: asked[gold_id] for shown, gold_id in key.items()} if key else asked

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
            correct = int(predictions.labels.get(item.id) == item.label)
            units[item.id] = Tally(correct, 1, 1)
            for scope in ("all", item.text.question, *item.categories):
                right[scope] += correct
                asked[scope] += 1
        return Counts(
            formula="accuracy",
            main="accuracy",
            totals={
                scope: {"accuracy": Tally(right[scope], asked[scope], asked[scope])}
                for scope in ("all", *QUESTIONS, *self.categories)
                if asked[scope]
            },
            units=units,
            facts={"protocol": predictions.protocol, "chance": 0.5, **self._facts(gold)},
        )

    def overlap(self, hidden: Gold, dev: Gold) -> str | None:
        return describe_overlap(hidden.items, dev.items)

    def preset(self) -> Preset:
        return presets.COPA

    def examples(self) -> tuple[Example, ...]:
        return presets.EXAMPLES

    @property
    def _stored_name(self) -> str:
        return f"{self.name}-gold.jsonl"

    def _language(self, given: str | None, file: Path | None) -> str:
        xcopa = _XCOPA_NAME.fullmatch(file.name) if file else None
        return given or (xcopa[1] if xcopa else "en")

    def _variant(self, items: tuple[Item, ...], file: Path) -> str | None:
        return None

    def _facts(self, gold: Gold) -> dict[str, str | float]:
        return {}


class CopalTask(CopaTask):
    name = "copal-id"
    categories = CATEGORIES

    def preset(self) -> Preset:
        return presets.COPAL_ID

    def _language(self, given: str | None, file: Path | None) -> str:
        if given not in (None, "id"):
            raise InputError(
                f"both variants of copal-id are in the language id, not {given!r}; "
                "the task copa takes any language"
            )
        return "id"

    def _variant(self, items: tuple[Item, ...], file: Path) -> str:
        return variants.variant_of(items, file.name)

    def _facts(self, gold: Gold) -> dict[str, str | float]:
        known = variants.published(gold.items)
        return {"human": known.human, "variant": known.variant} if known else {}
