import hmac
from pathlib import Path

from blindscore import BoardPlan, Counts, DatasetSummary, InputError, Place, Preset, Tally, Task

LABELS = ("positive", "negative")


def read_pairs(path):
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            first, _, second = line.partition("\t")
            yield number, first.strip(), second.strip()


def write_pairs(path, pairs):
    path.write_text("".join(f"{a}\t{b}\n" for a, b in pairs), encoding="utf-8")


def check_label(label, path, line, reading):
    if label not in LABELS:
        place = Place(f"{label!r} is not a label", str(path), line)
        reading.error("unknown label", place, "Write positive or negative.")


class Sentiment(Task):
    name = "sentiment"
    output_names = ("labels.tsv",)

    def load_gold(self, source, language, reading):
        path = Path(source) / "gold.tsv" if Path(source).is_dir() else source
        gold = {}
        for line, label, text in read_pairs(path):
            check_label(label, path, line, reading)
            gold[str(len(gold))] = (label, text)
        reading.check()
        if not gold:
            raise InputError(f"{path}: holds no items")
        return gold

    def import_dataset(self, source, target, language, reading):
        gold = self.load_gold(source, language, reading)
        write_pairs(target / "gold.tsv", gold.values())
        return DatasetSummary(language="en", contents=f"{len(gold)} texts")

    def language_of(self, gold):
        return "en"

    def write_input(self, dataset, target, blinding):
        texts = [text for _, _, text in read_pairs(dataset / "gold.tsv")]
        order = list(range(len(texts)))
        if blinding.hidden:  # The gold may be sorted by label.
            order.sort(key=lambda n: hmac.digest(blinding.secret, texts[n].encode(), "sha256"))
        write_pairs(target / "texts.tsv", enumerate(texts[n] for n in order))
        return {str(shown): str(n) for shown, n in enumerate(order)} if blinding.hidden else {}

    def outline(self, gold, key):
        return dict(key) or {gold_id: gold_id for gold_id in gold}

    def read_output(self, source, language, outline, reading):
        answers = {}
        for line, shown, label in read_pairs(source):
            check_label(label, source, line, reading)
            if shown in answers:
                reading.error("repeated id", Place(f"{shown!r} is repeated", str(source), line))
            answers[shown] = label
        if outline is not None and answers.keys() != outline.keys():
            reading.error("other ids", Place("the ids are not the input's", str(source)))
        reading.check()
        return answers if outline is None else {outline[shown]: answers[shown] for shown in answers}

    def write_answers(self, predictions, target):
        write_pairs(target, sorted(predictions.items()))

    def count(self, gold, predictions, metric, cutoff):
        units = {n: Tally(int(predictions[n] == label), 1, 1) for n, (label, _) in gold.items()}
        total = Tally(sum(tally.correct for tally in units.values()), len(units), len(units))
        totals = {"all": {"accuracy": total}}
        return Counts(formula="accuracy", main="accuracy", totals=totals, units=units)

    def preset(self):
        return Preset(boards=(BoardPlan(name="reviews", task="sentiment", language="en"),))
