"""Choose the first alternative of every item. Usage: first.py INPUT_DIR OUTPUT_DIR"""

import json
import sys
from pathlib import Path


def main(input_dir: str, output_dir: str) -> None:
    questions = Path(input_dir, "questions.jsonl").read_bytes().splitlines()
    with Path(output_dir, "output.json").open("w", encoding="utf-8") as output:
        for line in questions:
            print(json.dumps({"idx": json.loads(line)["idx"], "label": 0}), file=output)


if __name__ == "__main__":
    main(*sys.argv[1:])
