import gzip
import io
import zipfile

import pytest

from blindrun.programs.declaration import ProgramDeclaration
from blindrun.programs.task import ProgramTask
from blindrun.storage.import_dataset import import_dataset
from blindscore import Blinding, InputError, Reading

TASK = ProgramTask("t", ProgramDeclaration(folder="", score="f1"))
TRUTH = "a\t1\nb\t0\nc\t1\n"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def dataset(folder, inputs, truth=TRUTH):
    files = {f"input_data/{name}": content for name, content in inputs.items()}
    for name, content in (files | {"reference_data/truth.tsv": truth.encode()}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def imported(source):
    (scratch := source.with_name(f"{source.name}-scratch")).mkdir()
    reading = Reading()
    return import_dataset(source, scratch, (TASK,), None, reading)[0], reading.problems


@pytest.mark.parametrize(
    "copy",
    [
        TRUTH.encode(),
        TRUTH.replace("\n", "\r\n").encode("utf-16"),
        b"c 1\n\na 1\nb 0",
        gzip.compress(TRUTH.encode()),
        zipped({"kit/answers": TRUTH}),
    ],
    ids=["same", "utf-16", "reordered", "gzip", "zip"],
)
def test_a_reference_file_in_the_input_is_named(tmp_path, copy):
    _, [problem] = imported(dataset(tmp_path / "set", {"deep/other.bin": copy}))
    assert "input_data/deep/other.bin" in str(problem)
    assert "reference_data/truth.tsv" in str(problem)


def test_other_labels_in_the_input_raise_no_warning(tmp_path):
    source = dataset(tmp_path / "set", {"train": b"0\n1\n1\n", "empty": b""}, truth="1\n0\n1\n")
    (source / "reference_data/empty").touch()
    assert imported(source)[1] == []


def test_a_wrapped_zip_gives_a_system_the_input_and_nothing_else(tmp_path):
    names = ["input_data/x", "input_data/.DS_Store", "reference_data/y", "notes.txt"]
    (tmp_path / "set.zip").write_bytes(zipped({f"final/{name}": name for name in names}))
    (given := tmp_path / "given").mkdir()
    TASK.write_input(imported(tmp_path / "set.zip")[0], given, Blinding(hidden=True))
    assert [path.name for path in given.rglob("*")] == ["x"]


def test_a_link_from_the_input_to_the_references_is_refused(tmp_path):
    source = dataset(tmp_path / "set", {"x": b"x"})
    (source / "input_data/link").symlink_to("../reference_data/truth.tsv")
    with pytest.raises(InputError, match="is a link out of"):
        imported(source)


def test_a_folder_without_the_two_parts_is_explained(tmp_path):
    (tmp_path / "set/input_data").mkdir(parents=True)
    with pytest.raises(InputError, match="reference_data/"):
        imported(tmp_path / "set")


def test_hidden_references_that_an_open_set_holds_are_an_overlap(tmp_path):
    hidden, leaky, sound = (
        TASK.fingerprint(TASK.load_gold(source, None, Reading()))
        for source in (
            dataset(tmp_path / "hidden", {"x": b"x"}),
            dataset(tmp_path / "leaky", {"training_labels": TRUTH.encode()}, truth="d 1"),
            dataset(tmp_path / "sound", {"x": b"x"}, truth="d 1"),
        )
    )
    assert "truth.tsv" in TASK.overlap(hidden, leaky)
    assert TASK.overlap(hidden, sound) is None
