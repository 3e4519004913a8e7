import json
from itertools import product

import pytest

from blindscore import InputError, Reading, score
from blindscore.registry import get_task, preset_named
from support.disrpt import CONN, REL, SEG, given, imported, scored, tally, written

pytestmark = pytest.mark.filterwarnings("ignore::blindscore.InputWarning")

TASK_OF = {"segmentation": SEG, "connectives": CONN, "relations": REL}
find_datasets = preset_named("disrpt").find_datasets


def test_every_conformance_case_gets_its_counts(shared):
    cases = sorted((shared / "conformance/disrpt").glob("*/expected.json"))
    assert len(cases) >= 14
    for file in cases:
        case = json.loads(file.read_text())
        files, task = (
            (file.parent / case["gold"], file.parent / case["output"]),
            TASK_OF[case["task"]],
        )
        if case["rules"] is None:
            with pytest.raises(InputError, match=r"line 201: in 'news_38_06-07-1999', word \d+ is"):
                score(*files, task=task)
            continue
        assert tally(score(*files, task=task)) == case["rules"], file
        if task == CONN:
            official = score(*files, task=task, metric="scorer2025")
            assert tally(official) == case["counts"], file
            assert official.value == pytest.approx(case["official"]["f1"], abs=1e-12)


def test_a_release_is_listed_with_the_tasks_that_its_tags_support(shared):
    found = {dataset.name: dataset for dataset in find_datasets(shared / "data/disrpt")}
    assert len(found) == 13
    assert [found[f"fra.sdrt.annodis_{part}"].role for part in ("train", "dev", "test")] == [
        *("train", "dev", "blind")
    ]
    assert found["eng.erst.gentle_test"].tasks == (SEG, REL)
    assert found["eng.pdtb.gentle_test"].tasks == (CONN, REL)
    assert found["fas.rst.prstc_dev"].language == "fas"
    assert all(dataset.public for dataset in found.values())


@pytest.mark.slow
@pytest.mark.parametrize("edition", ["", "2021", "2023"])
def test_all_gold_imports_as_it_is_and_a_copied_input_scores_0(shared, edition, tmp_path):
    for dataset in find_datasets(shared / "data/disrpt" / edition):
        folder = tmp_path / dataset.name
        for task in dataset.tasks:
            summary, warnings = imported(task, dataset.path, folder)
            assert warnings == (
                {"earlier edition"} if edition and dataset.role == "blind" else set()
            )
            assert f"{summary.corpus}_" in dataset.name
        assert len(list(folder.iterdir())) == 3
        for file in folder.iterdir():
            assert file.read_bytes() == dataset.path.with_name(file.name).read_bytes()
        if dataset.role != "blind":
            continue
        words = dataset.tasks[0]
        for task, kind in ((words, "tok"), (words, "conllu"), (REL, "rels")):
            run = tmp_path / "runs" / dataset.name / kind
            files, key = given(task, folder, run / "input", treebanked=kind == "conllu")
            copy = files[f"{summary.corpus}/{summary.corpus}_test.{kind}"]
            correct, _, gold = tally(scored(task, folder, key, written(run / "output", copy)))
            assert (correct, gold) == (
                0,
                tally(score(folder, folder / f"{dataset.name}.{kind}", task=task))[0],
            )
            assert gold > 100


def test_sisters_translations_and_other_editions_overlap_and_nothing_else_does(shared):
    prints = {}
    for edition in ("", "2023"):
        for dataset in find_datasets(shared / "data/disrpt" / edition):
            for name, file in zip(dataset.tasks, ("tok", "rels"), strict=True):
                task = get_task(name)
                gold = task.load_gold(dataset.path.with_suffix(f".{file}"), None, Reading())
                prints[edition, dataset.name, name] = task.fingerprint(gold)
    for (a, hidden), (b, other) in product(prints.items(), repeat=2):
        how = get_task(a[2]).overlap(hidden, other)
        if a[1].split(".")[2] != b[1].split(".")[2]:
            assert how is None, (a, b)
        elif a[1][:3] != b[1][:3]:
            assert "in translation" in how
        else:
            assert how.startswith("share "), (a, b)
            assert ("annotate the same texts" in how) == (a[1] != b[1])
    sisters = prints["", "eng.erst.gentle_test", SEG], prints["", "eng.pdtb.gentle_test", CONN]
    assert get_task(SEG).overlap(*sisters).startswith("share 26 documents")
