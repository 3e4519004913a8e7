"""Labels each text by the first cue that it holds."""

import json
import sys
from pathlib import Path

CUES = {
    "cannot": "against",
    "oppose": "against",
    "wasting": "against",
    "bad idea": "against",
    "without": "against",
    "support": "favor",
    "gain": "favor",
    "glad": "favor",
    "high time": "favor",
}

source, target = Path(sys.argv[1], "input.jsonl"), Path(sys.argv[2], "output.jsonl")
with source.open(encoding="utf-8") as lines, target.open("w", encoding="utf-8") as output:
    for item in map(json.loads, lines):
        label = next((CUES[cue] for cue in CUES if cue in item["text"].lower()), "none")
        print(json.dumps({"id": item["id"], "label": label}), file=output)
