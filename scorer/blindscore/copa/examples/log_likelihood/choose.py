"""Choose the alternative that a language model finds more likely after the premise.

Usage: choose.py LANGUAGE INPUT_DIR OUTPUT_DIR. Run prepare.py once first.
"""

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

    def log_likelihoods(self, context: str, continuations: list[str]) -> list[float]:
        known = len(self.tokenizer.encode(context).tokens)
        texts = [self.tokenizer.encode(context + ending).tokens for ending in continuations]
        # The first token gets no score, so the continuation's scores start one place early.
        return [sum(text.log_probs[known - 1 :]) for text in self.generator.score_batch(texts)]


def main(language: str, input_dir: str, output_dir: str) -> None:
    prompts = import_module("prompts")
    if language not in prompts.JOINS:
        sys.exit(f"prompts.py has no joining words for the language {language!r}; add them")
    if not (HERE / "model" / "tokenizer.json").exists():
        sys.exit("There is no model in this folder. Run prepare.py in it, then submit it again.")
    model = Model(HERE / "model")
    with (
        Path(input_dir, "questions.jsonl").open(encoding="utf-8") as questions,
        Path(output_dir, "output.json").open("w", encoding="utf-8") as output,
    ):
        for item in map(json.loads, questions):
            first, second = model.log_likelihoods(
                prompts.context(item["premise"], item["question"], language),
                [prompts.continuation(item[key], language) for key in ("choice1", "choice2")],
            )
            answer = {"idx": item["idx"], "label": int(second > first)}
            print(json.dumps(answer | {"protocol": "log-likelihood"}), file=output)


if __name__ == "__main__":
    main(*sys.argv[1:])
