"""Put the libraries and a Hugging Face model into this folder, so that it runs with no network.

Run it once, on Linux, with the version of Python that the organizer's runs have. The
libraries need Python 3.9 or later.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
# tokenizers 1.0 has another interface, which transformers does not yet work with.
TO_RUN = ["ctranslate2>=4.6,<5", "tokenizers>=0.20,<1"]
# PyTorch takes gigabytes, so it only converts the model and stays out of the folder.
TO_CONVERT = ["torch", "transformers>=4.56"]
CONVERT = """
import sys
from ctranslate2.converters import TransformersConverter
from transformers import AutoTokenizer
name, target = sys.argv[1:]
TransformersConverter(name).convert(target, force=True)
AutoTokenizer.from_pretrained(name).backend_tokenizer.save(target + "/tokenizer.json")
"""


def install(packages: list[str], target: Path) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--upgrade"]
    subprocess.run([*pip, "--target", str(target), *packages], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model",
        nargs="?",
        default="HuggingFaceTB/SmolLM2-135M",
        help="a causal language model's name or folder (default: %(default)s)",
    )
    model = parser.parse_args().model
    print("Installing the libraries into vendor/", flush=True)
    install(TO_RUN, HERE / "vendor")
    print(f"Converting {model} into model/", flush=True)
    with tempfile.TemporaryDirectory() as tools:
        install(TO_RUN + TO_CONVERT, Path(tools))
        subprocess.run(
            [sys.executable, "-c", CONVERT, model, str(HERE / "model")],
            env={**os.environ, "PYTHONPATH": tools},
            check=True,
        )


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError:
        sys.exit("The folder is not ready: see the error above.")
