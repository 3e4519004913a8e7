import pytest

from blindscore import Blinding, Reading
from blindscore.registry import get_task
from support.example_runs import run_example
from support.trained_examples import run_step


def folder_of(task):
    return next(e.folder for e in get_task(task).examples() if e.name == "trainable-multilingual")


def train(task, files, folder, **variables):
    """Train on these files, each as its corpus's training set, whatever its real split."""
    (folder / "train").mkdir(parents=True)
    for file in files:
        corpus = folder / "train" / file.parent.name
        corpus.mkdir(exist_ok=True)
        (corpus / f"{corpus.name}_train{file.suffix}").symlink_to(file)
    variables |= {"task": task, "trainDataset": folder / "train", "modelDir": folder / "model"}
    run_step(folder_of(task), "train", **variables)
    return folder / "model"


def scores(task_name, model, file, folder):
    """The model's score from a blind input, and the trivial example's. A warning is an error."""
    task, gold_folder, given = get_task(task_name), folder / "gold", folder / "input"
    gold_folder.mkdir(parents=True)
    given.mkdir()
    task.import_dataset(file, gold_folder, None, Reading())
    options = {"treebanked": True} if file.suffix == ".conllu" else {}
    key = task.write_input(gold_folder, given, Blinding(hidden=True, secret=b"s", options=options))
    variables = {"task": task_name, "corpus": file.parent.name, "modelDir": model}
    run_step(
        folder_of(task_name), "command", inputDataset=given, outputDir=folder / "own", **variables
    )
    run_example(task_name, task_name.replace("disrpt", "trivial"), "", given, folder / "trivial")
    gold = task.load_gold(gold_folder, None, Reading())
    for system in ("own", "trivial"):
        output = folder / system / f"output{file.suffix}"
        read = task.read_output(
            output, None, task.outline(gold, key), Reading(strict=system == "own")
        )
        yield task.score(gold, read).value


@pytest.fixture
def data(shared):
    return shared / "data/disrpt"


@pytest.mark.slow
def test_one_segmenter_takes_plain_and_treebanked_input_and_a_new_language(data, tmp_path):
    model = train("disrpt-seg", [data / "fra.sdrt.annodis/fra.sdrt.annodis_train.conllu"], tmp_path)
    for file in ("fra.sdrt.annodis_dev.tok", "fas.rst.prstc_dev.conllu"):
        corpus = data / file.partition("_")[0]
        own, trivial = scores("disrpt-seg", model, corpus / file, tmp_path / file)
        assert own > trivial + 0.03


@pytest.mark.slow
@pytest.mark.parametrize("edition", [None, "2023"])
def test_connectives_are_found_with_no_training_set_and_learned_from_older_tags(
    edition, data, tmp_path
):
    name = "eng.pdtb.tedm/eng.pdtb.tedm_dev.conllu"
    model = train("disrpt-conn", [data / edition / name] if edition else [], tmp_path)
    own, trivial = scores("disrpt-conn", model, data / name, tmp_path)
    # With a training set, it is scored on the text that it learned from.
    assert own > trivial + (0.15 if edition else 0.03)


@pytest.mark.slow
def test_relations_are_learned_alike_whatever_the_hash_seed_and_threads(data, tmp_path):
    corpus, outputs = data / "2021/eng.sdrt.stac", set()
    for n in "12":
        training = [corpus / "eng.sdrt.stac_train.rels"]
        model = train("disrpt-rel", training, tmp_path / n, PYTHONHASHSEED=n, OMP_NUM_THREADS=n)
        own, trivial = scores("disrpt-rel", model, corpus / "eng.sdrt.stac_dev.rels", tmp_path / n)
        assert own > trivial + 0.3
        outputs.add((tmp_path / n / "own/output.rels").read_bytes())
    assert len(outputs) == 1
