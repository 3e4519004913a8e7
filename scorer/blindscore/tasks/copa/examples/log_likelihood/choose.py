"""Choose the alternative that a language model finds more likely after the premise.

Usage: choose.py LANGUAGE INPUT_DIR OUTPUT_DIR. Run prepare.py once first.
"""

from __future__ import annotations

import json
import sys
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Model:
    def __init__(self, folder: Path) -> None:
        sys.path.insert(0, str(HERE / "vendor"))
        tokenizers, ctranslate2 = import_module("tokenizers"), import_module("ctranslate2")
        self.tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.generator = ctranslate2.Generator(str(folder), compute_type="float32")

    def log_likelihoods(self, requests: list[tuple[str, str]]) -> list[float]:
        """Of each continuation, given its context."""
        known = [len(self.tokenizer.encode(context).tokens) for context, _ in requests]
        texts = [self.tokenizer.encode(context + ending).tokens for context, ending in requests]
        results = self.generator.score_batch(texts, max_batch_size=16)
        # The first token gets no score, so the continuation's scores start one place early.
        return [sum(text.log_probs[n - 1 :]) for n, text in zip(known, results)]


def main(language: str, input_dir: str, output_dir: str) -> None:
    prompts = import_module("prompts")
    if language not in prompts.JOINS:
        sys.exit(f"prompts.py has no joining words for the language {language!r}; add them")
    if not (HERE / "model" / "tokenizer.json").exists():
        sys.exit("There is no model in this folder. Run prepare.py in it, then submit it again.")
    with Path(input_dir, "questions.jsonl").open(encoding="utf-8") as questions:
        items = [json.loads(line) for line in questions]
    scores = Model(HERE / "model").log_likelihoods(
        [
            (
                prompts.context(item["premise"], item["question"], language),
                prompts.continuation(item[choice], language),
            )
            for item in items
            for choice in ("choice1", "choice2")
        ]
    )
    with Path(output_dir, "output.json").open("w", encoding="utf-8") as output:
        for item, first, second in zip(items, scores[::2], scores[1::2]):
            answer = {"idx": item["idx"], "label": int(second > first)}
            print(json.dumps({**answer, "protocol": "log-likelihood"}), file=output)


if __name__ == "__main__":
    main(*sys.argv[1:])
