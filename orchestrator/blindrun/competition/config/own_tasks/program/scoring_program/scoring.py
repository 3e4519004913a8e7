"""Scores a count of syllables for each word, by its mean absolute error."""

import json
import sys
from pathlib import Path

given, output = Path(sys.argv[1]), Path(sys.argv[2])
truth = [int(count) for count in (given / "ref/syllables.txt").read_text().split()]
guesses = [int(count) for count in (given / "res/syllables.txt").read_text().split()]
if len(guesses) != len(truth):
    sys.exit(f"syllables.txt must have {len(truth)} counts, but has {len(guesses)}")

errors = [abs(guesses[at] - count) for at, count in enumerate(truth)]
scores = {"error": sum(errors) / len(errors), "exact": errors.count(0) / len(errors)}
(output / "scores.json").write_text(json.dumps(scores))
# Optional. With a score for each word, whose mean is the score, the board has intervals and tests.
(output / "units.json").write_text(json.dumps(errors))
