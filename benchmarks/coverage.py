"""How often a 95% interval covers the truth, on GUM's documents with a simulated parser.

python benchmarks/coverage.py GUM_FOLDER [--trials N]

GUM_FOLDER holds train, dev and test in the CoNLL-2016 layout. A trial draws documents, with
replacement, from all of them. The parser's skill varies by document, and it predicts too many
relations in some and too few in others. The truth is its F1 over 200,000 such documents.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from blindscore.counts import Counts, Tally, value_of
from blindscore.significance import compare_counts, compare_means

DOCUMENTS = (2, 3, 6, 10, 20, 70)
SKILLS = (0.025, 0.15, 0.34, 0.5, 0.7, 0.85, 0.95)
MIDDLING = (0.34, 0.5, 0.7)
MEANS = ((3, 3), (3, 3, 3, 3, 3), (3, 6, 10, 20, 70), (1, 6, 20))
"""The documents in each dataset of a mean. The parser's skill rises from the first to the last."""
TARGET, FROM_DOCUMENTS = 0.93, 6
CONCENTRATION = 25  # At a skill of 0.34, documents differ with a standard deviation of 0.09.


def relations_by_document(folder: Path) -> np.ndarray:
    files = sorted(folder.glob("*/relations.json"))
    if not files:
        sys.exit(f"{folder} has no */relations.json")
    lines = (line for file in files for line in file.read_bytes().splitlines())
    return np.array(list(Counter(json.loads(line)["DocID"] for line in lines).values()))


def parse(random: np.random.Generator, sizes: np.ndarray, skill: float, count: int) -> np.ndarray:
    """The tallies of so many documents."""
    gold = random.choice(sizes, count)
    chance = random.beta(skill * CONCENTRATION, (1 - skill) * CONCENTRATION, count)
    correct = random.binomial(gold, chance)
    return np.column_stack([correct, correct + random.poisson(gold - correct), gold])


def counts_of(tallies: np.ndarray) -> Counts:
    units = {str(number): Tally(*tally) for number, tally in enumerate(tallies.tolist())}
    totals = {"all": {"parser": Tally(*tallies.sum(axis=0).tolist())}}
    return Counts(formula="f1", main="parser", totals=totals, units=units)


def mean_coverage(
    random: np.random.Generator, sizes: np.ndarray, documents: tuple[int, ...], trials: int
) -> float:
    skills = np.linspace(MIDDLING[0], MIDDLING[-1], len(documents))
    truth = np.mean([true_score(random, sizes, skill) for skill in skills])
    systems = {
        str(trial): {
            str(number): counts_of(parse(random, sizes, skill, count))
            for number, (skill, count) in enumerate(zip(skills, documents, strict=True))
        }
        for trial in range(trials)
    }
    estimates = compare_means(systems, pairs=[]).systems
    return float(np.mean([one.low <= truth <= one.high for one in estimates]))


def true_score(random: np.random.Generator, sizes: np.ndarray, skill: float) -> float:
    return value_of(Tally(*parse(random, sizes, skill, 200_000).sum(axis=0)), "f1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=4000)
    options = parser.parse_args()
    sizes, random = relations_by_document(options.folder), np.random.default_rng(2016)
    print(f"| F1 | {' | '.join(f'{count} documents' for count in DOCUMENTS)} |")
    print("|---:" * (len(DOCUMENTS) + 1) + "|")
    lowest = 1.0
    for skill in SKILLS:
        truth = true_score(random, sizes, skill)
        cells = []
        for count in DOCUMENTS:
            trials = {
                str(trial): counts_of(parse(random, sizes, skill, count))
                for trial in range(options.trials)
            }
            estimates = compare_counts(trials, pairs=[]).systems
            covered = np.mean([one.low <= truth <= one.high for one in estimates])
            cells.append(f"{covered:.1%}")
            if skill in MIDDLING and count >= FROM_DOCUMENTS:
                lowest = min(lowest, covered)
        print(f"| {truth:.3f} | {' | '.join(cells)} |")
    print("\n| Documents in each dataset of a mean | Covered |\n|---|---:|")
    random = np.random.default_rng(2025)
    for documents in MEANS:
        covered = mean_coverage(random, sizes, documents, options.trials)
        lowest = min(lowest, covered)
        print(f"| {', '.join(map(str, documents))} | {covered:.1%} |")
    print(f"\nLowest at middling scores from {FROM_DOCUMENTS} documents up: {lowest:.1%}")
    sys.exit(int(lowest < TARGET))


if __name__ == "__main__":
    main()
