from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download, snapshot_download

from blindrun.environments.build import BuildFailed
from blindrun.environments.weights import one_format

FILES = {"config.json": "{}", "model.safetensors": "new", "pytorch_model.bin": "old"}


@pytest.mark.parametrize("given", ["gpt@v1", "org/gpt@v1"])
def test_a_model_loads_offline_by_either_name_and_by_its_revision(
    builder, index, monkeypatch, given
):
    monkeypatch.setenv("HF_TOKEN", "organizers-token")
    index.add_model("org/gpt", {"config.json": "later"}, former_name="gpt")
    counts = {"parameters": {"F32": 7}, "total": 7}
    commit = index.add_model("org/gpt", FILES, ["v1"], "gpt", safetensors=counts)
    lock = builder.lock(models=(given,))
    assert [(m.name, m.commit, m.parameters) for m in lock.models] == [("org/gpt", commit, 7)]
    assert len({layer.key for layer in lock.layers}) == 1
    offline = {"cache_dir": builder.build(lock) / "hub", "local_files_only": True}
    for name in ("gpt", "org/gpt"):
        for revision in (None, "v1", commit):
            path = hf_hub_download(name, "config.json", revision=revision, **offline)
            assert Path(path).read_text() == "{}"
    files = Path(snapshot_download("gpt", **offline)).iterdir()
    assert sorted(file.name for file in files) == ["config.json", "model.safetensors"]
    assert index.logins == {None}


def test_a_commit_gives_one_layer_however_it_is_named(builder, index):
    commit = index.add_model("org/gpt", FILES)
    index.add_model("rival/gpt", {"config.json": ""}, former_name="gpt")
    [layer] = builder.lock(models=("org/gpt",)).layers
    assert layer.name == "hub/models--org--gpt"
    assert builder.lock(models=(f"org/gpt@{commit}",)).layers == (layer,)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("org/absent", "no public model org/absent"),
        ("org/gpt@v9", "at the revision v9"),
        ("org/gated", "gated or private"),
        ("org/gpt", "model.safetensors of org/gpt, the download takes more than 4 B"),
    ],
)
def test_a_model_that_cannot_be_had_says_why(builder, index, name, said):
    index.add_model("org/gpt", FILES)
    index.add_model("org/gated", FILES, gated="manual")
    builder.settings = index.settings(size=4)
    with pytest.raises(BuildFailed, match=said):
        builder.build(builder.lock(models=(name,)))


@pytest.mark.parametrize(
    ("kept", "dropped"),
    [
        (
            "config.json model.safetensors 2_Dense/pytorch_model.bin sparse_linear.pt",
            "pytorch_model.bin tf_model.h5 flax_model.msgpack rust_model.ot 64.tflite "
            "onnx/model.onnx onnx/config.json openvino/openvino_model.bin model.fp16.safetensors",
        ),
        (
            "model-00001-of-00002.safetensors model.safetensors.index.json",
            "pytorch_model-00001-of-00002.bin pytorch_model.bin.index.json "
            "consolidated.safetensors original/consolidated.00.pth",
        ),
        ("pytorch_model.bin spiece.model", "tf_model.h5"),
        ("config.json onnx/model.onnx", "onnx/model_fp16.onnx openvino/openvino_model.xml"),
    ],
)
def test_one_format_of_the_weights_is_kept(kept, dropped):
    assert one_format(f"{kept} {dropped}".split()) == tuple(sorted(kept.split()))
