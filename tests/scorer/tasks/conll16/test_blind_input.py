"""A system's input stays the same, byte for byte, when what it must not know changes."""

import json
from itertools import count

import pytest

from blindscore import Blinding, Reading
from blindscore.registry import get_task
from support.conll_records import REASON, RESULT, as_gold, files_in, line, write_release

HIDDEN = Blinding(hidden=True, secret=b"secret")
COMMA = {"CharacterSpanList": [[8, 11]], "RawText": ",", "TokenList": [[8, 11, 2, 0, 2]]}
GOLD = as_gold(
    [
        line((11, 12), (14, 15), (13,), DocID="d2"),
        line(sense=REASON, text="because", Punctuation=COMMA | {"PunctuationType": "Comma"}),
        line(sense=RESULT, text="so", Punctuation=COMMA),
        line((5,), (6, 7, 8), (6, 7), Type="AltLex", text="that is why"),
        line(connective=(2,)),
    ]
)
NO_SENSES = "relations-no-senses.json"


@pytest.fixture
def prepare(tmp_path):
    numbers = count()

    def prepare(name, gold, blinding=HIDDEN):
        task, folder = get_task(name), tmp_path / str(next(numbers))
        release, dataset, target = (folder / part for part in ("release", "dataset", "input"))
        task.import_dataset(write_release(release, gold), dataset, "en", Reading())
        target.mkdir()
        key = task.write_input(dataset, target, blinding)
        return files_in(target), key, release

    return prepare


def relabelled(gold):
    """Other senses, non-explicit types and connectives, key order and annotators' extras."""
    phrase = as_gold([line(connective=(3,), text="as a result")])[0]["Connective"]
    changed = []
    for relation in gold:
        new = dict(reversed(relation.items())) | {"Sense": ["EntRel", RESULT], "Sup1Span": [1]}
        new["Arg1"] = dict(reversed(new["Arg1"].items())) | {"Attribution": "writer"}
        if relation["Type"] != "Explicit":
            new |= {
                "Type": "EntRel" if relation["Type"] == "AltLex" else "AltLex",
                "Connective": phrase,
            }
        if "Punctuation" in relation:
            new["Punctuation"] = COMMA
        changed.append(new)
    return changed


def reordered(gold):
    return [relation | {"ID": number} for number, relation in enumerate(reversed(gold), 500)]


@pytest.mark.parametrize("blinding", [HIDDEN, Blinding()])
def test_the_main_input_ignores_the_relations(prepare, blinding):
    seen, key, release = prepare("conll16", GOLD, blinding)
    other, _, other_release = prepare(
        "conll16", as_gold([line((20,), (21,), DocID="d3")]), blinding
    )
    assert (seen, key) == (other, {})
    per_document = [
        name for d in ("d1", "d2", "d3") for name in (f"raw/{d}", f"conll_format/{d}.conll")
    ]
    assert set(seen) == {"parses.json", "pdtb-parses.json", *per_document}
    # The control: the released files do give the change away.
    for name in ("parses.json", "conll_format/d1.conll", "raw/d1.ann"):
        assert files_in(release)[name] != files_in(other_release)[name]


def test_a_hidden_supplementary_input_ignores_labels_ids_and_order(prepare):
    seen = prepare("conll16-sense", GOLD)[0]
    assert prepare("conll16-sense", reordered(relabelled(GOLD)))[0] == seen
    # The control: what a system is meant to see does change it.
    assert prepare("conll16-sense", [GOLD[0] | {"Type": "Implicit"}, *GOLD[1:]])[0] != seen


def test_a_dev_supplementary_input_ignores_labels_but_keeps_ids_and_order(prepare):
    seen, key, _ = prepare("conll16-sense", GOLD, Blinding())
    assert prepare("conll16-sense", relabelled(GOLD), Blinding())[0] == seen
    assert [json.loads(text)["ID"] for text in seen[NO_SENSES].splitlines()] == [10, 11, 12, 13, 14]
    assert key == {}


def test_the_organizer_can_show_implicit_connectives_as_in_2016(prepare):
    as_in_2016 = Blinding(hidden=True, options={"implicit_connectives": True})
    assert b"because" in prepare("conll16-sense", GOLD, as_in_2016)[0][NO_SENSES]
    assert b"because" not in prepare("conll16-sense", GOLD)[0][NO_SENSES]


def test_answers_to_renumbered_relations_are_mapped_back(prepare):
    gold = [GOLD[0], GOLD[1], GOLD[3]]
    seen, key, release = prepare("conll16-sense", gold)
    shown = [json.loads(text) for text in seen[NO_SENSES].splitlines()]
    assert [(r["ID"], r["DocID"], r["Sense"], r["Type"]) for r in shown] == [
        (0, "d1", [], ""),
        (1, "d1", [], ""),
        (2, "d2", [], ""),
    ]
    answers = [
        {"ID": r["ID"], "Sense": g["Sense"]} for r in shown for g in gold if g["Arg1"] == r["Arg1"]
    ]
    task = get_task("conll16-sense")
    truth = task.load_gold(release, None, Reading())
    predictions = task.read_output(answers, "en", task.outline(truth, key), Reading())
    assert task.score(truth, predictions).value == 1


def test_the_order_of_lines_that_look_alike_does_not_follow_their_ids(prepare):
    twins = as_gold([line()] * 8)
    key = prepare("conll16-sense", twins)[1]
    assert list(key.values()) != sorted(key.values())


@pytest.mark.parametrize("name", ["trial-en", "trial-zh"])
def test_a_real_dataset_keeps_its_text_parses_and_token_columns(shared, tmp_path, name):
    task, release, target = get_task("conll16-sense"), shared / "data" / name, tmp_path / "input"
    task.import_dataset(release, tmp_path / "dataset", None, Reading(strict=True))
    target.mkdir()
    task.write_input(tmp_path / "dataset", target, HIDDEN)
    assert files_in(target / "raw") == files_in(release / "raw")
    parses = json.loads((release / "parses.json").read_text())
    ((doc, document),) = parses.items()
    for sentence in document["sentences"]:
        for _, word in sentence["words"]:
            word["Linkers"] = []
    assert json.loads((target / "parses.json").read_text()) == parses
    given, released = (
        (f / f"conll_format/{doc}.conll").read_text().split("\n") for f in (target, release)
    )
    assert given == ["\t".join(row.split("\t")[:5]) for row in released]
