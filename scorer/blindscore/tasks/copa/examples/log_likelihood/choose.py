"""Choose the alternative that a language model finds more likely after the premise.

Usage: choose.py LANGUAGE INPUT_DIR OUTPUT_DIR.
"""

from __future__ import annotations

import json
import sys
from importlib import import_module
from pathlib import Path

# blindrun.toml names it too, which is how a run with no network comes to have it.
MODEL = "HuggingFaceTB/SmolLM2-135M"


class Model:
    def __init__(self, name: str) -> None:
        transformers = import_module("transformers")
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModelForCausalLM.from_pretrained(name)
        self.model = model.float().eval().requires_grad_(False)

    def log_likelihood(self, context: str, continuation: str) -> float:
        known = len(self.tokenizer(context).input_ids)
        tokens = self.tokenizer(context + continuation, return_tensors="pt").input_ids
        # The logits at each place are for the token after it.
        log_probs = self.model(tokens).logits[0, known - 1 : -1].log_softmax(-1)
        return float(log_probs.gather(1, tokens[0, known:, None]).sum())


def main(language: str, input_dir: str, output_dir: str) -> None:
    prompts = import_module("prompts")
    if language not in prompts.JOINS:
        sys.exit(f"prompts.py has no joining words for the language {language!r}; add them")
    with Path(input_dir, "questions.jsonl").open(encoding="utf-8") as questions:
        items = [json.loads(line) for line in questions]
    model = Model(MODEL)
    scores = [
        model.log_likelihood(
            prompts.context(item["premise"], item["question"], language),
            prompts.continuation(item[choice], language),
        )
        for item in items
        for choice in ("choice1", "choice2")
    ]
    with Path(output_dir, "output.json").open("w", encoding="utf-8") as output:
        for item, first, second in zip(items, scores[::2], scores[1::2]):
            answer = {"idx": item["idx"], "label": int(second > first)}
            print(json.dumps({**answer, "protocol": "log-likelihood"}), file=output)


if __name__ == "__main__":
    main(*sys.argv[1:])
