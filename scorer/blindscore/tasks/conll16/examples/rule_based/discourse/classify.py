"""The sense task. Usage: python3 -m discourse.classify LANGUAGE INPUT_FOLDER OUTPUT_FOLDER"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .documents import Link, read_documents, write_output
from .senses import sense_of


def answers(language: str, input_folder: str) -> Iterator[dict[str, Any]]:
    documents = read_documents(input_folder)
    for line in Path(input_folder, "relations-no-senses.json").read_bytes().splitlines():
        relation = json.loads(line)
        # Of a given token's five numbers, the third is its index in the document.
        arg1, arg2, connective = (
            [token[2] for token in relation[part]["TokenList"]]
            for part in ("Arg1", "Arg2", "Connective")
        )
        sense = sense_of(Link(arg1, arg2, connective), documents[relation["DocID"]], language)
        yield {"ID": relation["ID"], "Sense": [sense]}


if __name__ == "__main__":
    write_output(sys.argv[3], answers(sys.argv[1], sys.argv[2]))
