"""The main task. Usage: python3 -m discourse.parse LANGUAGE INPUT_FOLDER OUTPUT_FOLDER"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from . import chinese, english
from .documents import read_documents, write_output
from .senses import sense_of

FINDERS = {"en": english.find_links, "zh": chinese.find_links}


def relations(language: str, input_folder: str) -> Iterator[dict[str, Any]]:
    for name, document in read_documents(input_folder).items():
        for link in FINDERS[language](document):
            sense = sense_of(link, document, language)
            unmarked = "EntRel" if sense == "EntRel" else "Implicit"
            yield {
                "DocID": name,
                "Type": "Explicit" if link.connective else unmarked,
                "Sense": [sense],
                "Arg1": {"TokenList": link.arg1},
                "Arg2": {"TokenList": link.arg2},
                "Connective": {"TokenList": link.connective},
            }


if __name__ == "__main__":
    write_output(sys.argv[3], relations(sys.argv[1], sys.argv[2]))
