import csv
import json
import re

import pytest

import blindscore
from blindscore.cli.prototext import prototext
from blindscore.registry import get_task
from blindscore.tasks.conll16.metrics.connective_heads import HEAD_POSITIONS
from support.command import blindrun
from support.machine import SHARED

pytestmark = pytest.mark.filterwarnings("ignore::blindscore.InputWarning")

CASES = sorted(path.name for path in (SHARED / "conformance/conll16").glob("*")) or ["none"]


@pytest.mark.parametrize("case", CASES)
def test_every_expected_figure_is_reproduced(shared, case):
    folder = shared / "conformance/conll16" / case
    expected = json.loads((folder / "expected.json").read_text())
    gold = blindscore.load_gold(folder / expected["gold"], task=expected["task"])
    assert gold.language == expected["language"]

    def scored(**options):
        scores = blindscore.score(gold, folder / "output.json", **options)
        total = tuple(map(sum, zip(*scores.counts.units.values(), strict=True)))
        assert total == scores.counts.totals["all"][scores.counts.main]
        return scores

    def counts(scores):
        return {
            scope: {name: [*t[::2]] if name == "accuracy" else [*t] for name, t in row.items()}
            for scope, row in scores.counts.totals.items()
        }

    assert counts(scored()) == expected["rules"]
    partial = None
    if expected["task"] == "conll16":
        assert counts(scored(partial=True)) == expected["rules_partial"]
        partial = scored(metric="scorer2016", partial=True)
    text = prototext(get_task("conll16"), scored(metric="scorer2016"), partial)
    written = dict(re.findall(r'key: "(.*)" \n value: "(.*)"', text))
    wanted = expected["scorer2016"] | expected["scorer2016_partial"]
    assert len(written) == (81 if partial else 45)
    assert {key: written[key] for key in wanted} == wanted


@pytest.mark.slow
def test_tira_eval_and_score_write_the_2016_file_byte_for_byte(shared, tmp_path):
    run, data = shared / "conformance/conll16/trial-en-sample", shared / "data/trial-en"
    expected = (run / "evaluation.prototext").read_bytes()
    blindrun("tira-eval", data, run, tmp_path / "result")
    assert (tmp_path / "result/evaluation.prototext").read_bytes() == expected
    printed = blindrun(
        "score", data, run / "output.json", "--metric=scorer2016", "--format=prototext"
    )
    assert printed.stdout.encode() == expected


def test_the_heads_are_those_of_the_definition(shared):
    with (shared / "conformance/connective-heads.tsv").open() as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    assert {text: tuple(map(int, where.split())) for text, _, where in rows} == HEAD_POSITIONS
