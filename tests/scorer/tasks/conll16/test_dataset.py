import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import blindscore
from blindscore import InputError, Reading
from blindscore.registry import get_task
from support.conll_records import as_gold, damaged, files_in, jsonl, line, write_release

LINES = [line(), line((5, 6), (8, 9), (7,)), line((11,), (12,))]
GOLD = as_gold(LINES)
TASK = get_task("conll16")


def imported(source, target, language=None, task=TASK):
    task.import_dataset(source, target, language, Reading(strict=True))
    return files_in(target)


def test_an_imported_folder_is_a_dataset_that_imports_to_the_same_bytes(tmp_path):
    source = write_release(tmp_path / "source", GOLD)
    summary = TASK.import_dataset(source, tmp_path / "once", None, Reading())
    assert (summary.language, summary.contents) == ("en", "3 documents, 3 relations")
    once = files_in(tmp_path / "once")
    assert set(once) == {
        "parses.json",
        "relations.json",
        "relations-no-senses.json",
        "raw/d1",
        "raw/d2",
        "raw/d3",
    }
    assert imported(tmp_path / "once", tmp_path / "twice", task=get_task("conll16-sense")) == once
    scores = blindscore.score(tmp_path / "once", LINES)
    assert scores.counts.units == {"d1": (3, 3, 3), "d2": (0, 0, 0), "d3": (0, 0, 0)}


def test_wrapping_litter_2015_names_and_resaved_files_change_nothing(tmp_path):
    clean = imported(write_release(tmp_path / "clean", GOLD), tmp_path / "a")
    top = tmp_path / "messy"
    folder = write_release(top / "download/conll15-st-dev", GOLD)
    write_release(top / "__MACOSX/conll15-st-dev", [])
    for litter in (top / ".DS_Store", folder / "._parses.json", folder / "raw/._d1"):
        litter.write_bytes(b"\0\5\26\7")
    (folder / "relations.json").unlink()
    (folder / "pdtb-data.json.gz").write_bytes(gzip.compress(json.dumps(GOLD, indent=1).encode()))
    (folder / "pdtb-parses.json").write_text((folder / "parses.json").read_text(), "utf-16")
    (folder / "parses.json").unlink()
    (folder / "raw/d1").write_text((folder / "raw/d1").read_text(), "utf-8-sig", newline="\r\n")
    assert imported(top, tmp_path / "b") == clean
    assert blindscore.score(top, LINES).value == 1


def test_raw_text_stays_as_it_is_when_the_offsets_count_its_line_ends(tmp_path):
    source = write_release(tmp_path / "source", GOLD)
    text = (source / "raw/d1").read_bytes().replace(b"0 ", b"\r\n")
    (source / "raw/d1").write_bytes(text)
    assert imported(source, tmp_path / "target")["raw/d1"] == text


def moved(token):
    return [GOLD[0] | {"Arg1": {"TokenList": [token]}}]


@pytest.mark.parametrize(
    ("gold", "docs", "message"),
    [
        (as_gold([line(DocID="d11")]), ["d1"], "'d11' is not in the parses; did you mean 'd1'"),
        (as_gold([line((29, 30))]), ["d1"], "line 1, Arg1: token 30 is outside the 30"),
        (moved([4, 7, 1, 0, 2]), ["d1"], r"is \[4,7,1,0,1\] in the parses"),
        (GOLD, ["d1", "../escape"], "cannot be a file's name"),
        (GOLD, ["d1", "/tmp/escape"], "cannot be a file's name"),
        (GOLD, ["d1", "..\\escape"], "cannot be a file's name"),
        (as_gold([line(sense="Causation")]), ["d1"], "the senses are Chinese"),
    ],
)
def test_a_faulty_dataset_is_refused_and_nothing_is_written(tmp_path, gold, docs, message):
    source = write_release(tmp_path / "source", gold, docs)
    with pytest.raises(InputError, match=message):
        TASK.import_dataset(source, tmp_path / "target", "en", Reading())
    assert list(tmp_path.iterdir()) == [source]


def test_missing_or_foreign_raw_text_and_shifted_offsets_are_warned_of(tmp_path):
    source, reading = write_release(tmp_path / "source", moved([5, 8, 1, 0, 1])), Reading()
    (source / "raw/d2").unlink()
    (source / "raw/d3").write_text(jsonl(GOLD))
    TASK.import_dataset(source, tmp_path / "target", None, reading)
    assert {p.kind for p in reading.problems} == {
        "no raw text",
        "raw text differs",
        "token differs",
    }


def test_only_the_supplementary_task_needs_distinct_ids(tmp_path):
    source = write_release(tmp_path / "source", [relation | {"ID": 1} for relation in GOLD])
    assert imported(source, tmp_path / "a")
    with pytest.raises(InputError, match="line 2, ID: 1 is also on line 1"):
        imported(source, tmp_path / "b", task=get_task("conll16-sense"))


def test_a_folder_with_several_datasets_or_none_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"holds no relations\.json"):
        blindscore.load_gold(tmp_path)
    for name in ("dev", "test"):
        write_release(tmp_path / name, GOLD)
    with pytest.raises(InputError, match=r"several datasets \(dev, test\)"):
        blindscore.load_gold(tmp_path)


def test_shared_documents_are_found_by_name_or_by_content():
    def overlap(lines, doc):
        other = as_gold([record | {"DocID": doc} for record in lines])
        return TASK.overlap(*(TASK.load_gold(g, None, Reading()) for g in (GOLD, other)))

    assert overlap(LINES[:1], "d1") == overlap(LINES, "renamed") == "share 1 document"
    assert overlap([*LINES[:2], line((20,))], "other") is None


@pytest.mark.slow
@given(st.data(), st.sampled_from(["parses.json", "relations.json"]))
def test_no_damaged_dataset_gives_a_traceback(tmp_path_factory, data, name):
    source = write_release(tmp_path_factory.mktemp("release"), GOLD[1:2], ["d1"])
    (source / name).write_text(
        json.dumps(data.draw(damaged(json.loads((source / name).read_text()))))
    )
    task, dataset = get_task("conll16-sense"), source / "imported"
    try:
        task.import_dataset(source, dataset, "en", Reading())
    except InputError:
        assert not dataset.exists()
    else:
        assert task.write_input(dataset, source / "input", blindscore.Blinding(hidden=True))
