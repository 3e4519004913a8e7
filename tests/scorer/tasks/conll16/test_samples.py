import json
import re

import pytest

from blindscore.problems import Reading
from blindscore.registry import get_task
from blindscore.tasks.conll16.presets import PRESET, write_samples

NAMES = ["en-dev", "en-blind", "zh-dev", "zh-blind"]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return {dataset.name: dataset for dataset in write_samples(tmp_path_factory.mktemp("samples"))}


def relations_of(folder, name="relations.json"):
    return [json.loads(line) for line in (folder / name).read_bytes().splitlines()]


def parses_of(folder):
    return json.loads((folder / "parses.json").read_bytes())


def test_the_preset_has_a_board_for_each_language_task_and_track():
    boards = {board.name: board for board in PRESET.boards}
    assert len(boards) == 8
    for name, expected in {
        "en-main-closed": ("conll16", "en", "closed"),
        "zh-sense-open": ("conll16-sense", "zh", "open"),
    }.items():
        assert (boards[name].task, boards[name].language, boards[name].track) == expected


@pytest.mark.parametrize("name", NAMES)
def test_both_tasks_import_a_sample_without_a_warning(samples, name, tmp_path):
    dataset = samples[name]
    for task in dataset.tasks:
        summary = get_task(task).import_dataset(dataset.path, tmp_path, None, Reading(strict=True))
        assert summary.language == dataset.language


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_blind_set_has_eight_documents_and_no_sentence_of_dev(samples, language):
    dev, blind = (parses_of(samples[f"{language}-{role}"].path) for role in ("dev", "blind"))
    dev_trees, blind_trees = (
        {
            sentence["parsetree"]
            for document in parses.values()
            for sentence in document["sentences"]
        }
        for parses in (dev, blind)
    )
    assert len(blind) >= 8
    assert not dev.keys() & blind.keys()
    assert not dev_trees & blind_trees


@pytest.mark.parametrize("name", NAMES)
def test_a_sample_has_every_type_and_the_leaks_of_a_dataset(samples, name):
    folder = samples[name].path
    relations = relations_of(folder)
    unlabelled = relations_of(folder, "relations-no-senses.json")
    assert {r["Type"] for r in relations} == {"Explicit", "Implicit", "AltLex", "EntRel"}
    assert unlabelled == [{**r, "Sense": [], "Type": ""} for r in relations]
    if name.startswith("en"):
        assert all(r["Connective"]["RawText"] for r in relations if r["Type"] == "Implicit")
    else:
        assert {r["Punctuation"]["RawText"] for r in relations} == {"，", "。"}
    for relation in relations:
        columns = (folder / "conll_format" / f"{relation['DocID']}.conll").read_text("utf-8")
        assert relation["Sense"][0] in columns


@pytest.mark.parametrize("name", NAMES)
def test_text_trees_linkers_and_spans_agree(samples, name):
    folder = samples[name].path
    relations = relations_of(folder)
    for document, parse in parses_of(folder).items():
        raw = (folder / "raw" / document).read_text("utf-8")
        words = [word for sentence in parse["sentences"] for word in sentence["words"]]
        trees = "".join(sentence["parsetree"] for sentence in parse["sentences"])
        leaves = re.findall(r"\(([^\s()]+) ([^\s()]+)\)", trees)
        assert leaves == [(facts["PartOfSpeech"], text) for text, facts in words]
        for text, facts in words:
            assert raw[facts["CharacterOffsetBegin"] : facts["CharacterOffsetEnd"]] == text
        for relation in (r for r in relations if r["DocID"] == document):
            for part in ("Arg1", "Arg2"):
                span, linker = relation[part], f"{part.lower()}_{relation['ID']}"
                linked = [i for i, (_, facts) in enumerate(words) if linker in facts["Linkers"]]
                assert linked == [token[2] for token in span["TokenList"]]
                assert span["RawText"] == " ".join(raw[a:b] for a, b in span["CharacterSpanList"])


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_sample_has_the_files_and_keys_of_the_trial_dataset(samples, language, shared):
    def shape(folder):
        sentence = next(iter(parses_of(folder).values()))["sentences"][0]
        # Supplementary spans are rare and optional, and the samples mark none.
        relations = [r for r in relations_of(folder) if "Sup1Span" not in r]
        return (
            {path.name for path in folder.iterdir()},
            set(sentence),
            set(sentence["words"][0][1]),
            {key for relation in relations for key in relation},
            {(k, *sorted(v)) for r in relations for k, v in r.items() if isinstance(v, dict)},
        )

    assert shape(samples[f"{language}-dev"].path) == shape(shared / "data" / f"trial-{language}")
