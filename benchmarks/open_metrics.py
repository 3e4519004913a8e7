"""Time and memory of intervals and tests under metrics that a Tally cannot express.

python benchmarks/open_metrics.py
"""

import random
import resource
import subprocess
import sys
import time
from math import sqrt

from blindscore import Counts, Metric, macro_f1_counts, mean_counts
from blindscore.significance import compare_counts

SYSTEMS, ITEMS, LABELS = 30, 10_000, 150
RMSE = Metric(name="RMSE", score=lambda sums: sqrt(sums[0] / sums[1]), higher_is_better=False)
VECTORIZED = Metric(name="RMSE", score=lambda sums: (sums[0] / sums[1]) ** 0.5, vectorized=True)
CASES = {"macro-f1": None, "mean": None, "own": RMSE, "own, vectorized": VECTORIZED}


def made_up(case: str, skill: float) -> Counts:
    draw = random.Random(skill)
    if case == "macro-f1":
        gold = random.Random(0).choices(range(LABELS), k=ITEMS)
        said = [one if draw.random() < skill else draw.randrange(LABELS) for one in gold]
        return macro_f1_counts({str(n): (str(gold[n]), str(said[n])) for n in range(ITEMS)})
    errors = {str(n): draw.gauss(0, 1 / skill) ** 2 for n in range(ITEMS)}
    if metric := CASES[case]:
        return metric.counts({unit: (error, 1) for unit, error in errors.items()})
    return mean_counts("MSE", errors, higher_is_better=False)


def measure(case: str) -> None:
    systems = {str(n): made_up(case, 0.5 + n / 100) for n in range(SYSTEMS)}
    began = time.process_time()
    compare_counts(systems, metric=CASES[case])
    seconds = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"| {case} | {seconds:.1f} s | {peak:.0f} MB |")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        print("| Metric | Processor time | Peak memory |\n|---|---:|---:|", flush=True)
        for name in CASES:
            subprocess.run([sys.executable, __file__, name], check=True)
