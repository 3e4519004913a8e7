"""A baseline for the supplementary task: every relation is a conjunction.

Usage: python3 frequent.py LANGUAGE INPUT_FOLDER OUTPUT_FOLDER
"""

import json
import sys
from pathlib import Path

MOST_FREQUENT = {"en": "Expansion.Conjunction", "zh": "Conjunction"}


def main(language: str, input_folder: str, output_folder: str) -> None:
    lines = Path(input_folder, "relations-no-senses.json").read_bytes().splitlines()
    with Path(output_folder, "output.json").open("w", encoding="utf-8") as output:
        for line in lines:
            answer = {"ID": json.loads(line)["ID"], "Sense": [MOST_FREQUENT[language]]}
            print(json.dumps(answer), file=output)


if __name__ == "__main__":
    main(*sys.argv[1:])
