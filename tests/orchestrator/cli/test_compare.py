import pytest

from support.command import blindrun, blindrun_json
from support.two_choice import items, written


@pytest.fixture
def files(tmp_path):
    """Gold with 40 items, and outputs that get the first 0, 1 and 12 of them wrong."""
    gold = items([0, 1] * 20)
    outputs = [
        written(
            tmp_path / f"wrong-{wrong}.json",
            [{"idx": i["idx"], "label": i["label"] ^ (i["idx"] < wrong)} for i in gold],
        )
        for wrong in (0, 1, 12)
    ]
    return [written(tmp_path / "gold.jsonl", gold), *outputs]


def test_compare_prints_the_contract_s_json(files):
    result = blindrun_json("compare", *files, "--task", "copa", "--shuffles", 4999, "--seed", 3)
    assert (result["shuffles"], result["seed"]) == (4999, 3)
    assert result["note"] == "intervals may be too narrow for scores within 0.1 of 0 or 1"
    low = pytest.approx(0.025 ** (1 / 40))
    assert result["systems"][0] == {"name": str(files[1]), "score": 1, "low": low, "high": 1}
    assert result["systems"][2]["low"] < 0.7 < result["systems"][2]["high"]
    first, second, third = result["pairs"]
    assert (first["a"], first["b"]) == (str(files[1]), str(files[2]))
    assert (first["difference"], first["p"]) == (pytest.approx(1 / 40), 1)
    assert min(second["p_adjusted"], third["p_adjusted"]) == pytest.approx(
        3 * min(second["p"], third["p"])
    )


def test_compare_s_table_gives_each_verdict_and_the_seed(files):
    text = blindrun("compare", *files, "--task", "copa").stdout
    rows = [line.split() for line in text.splitlines()]
    assert ["wrong-0.json", "wrong-1.json", "+0.0250", "1.0000", "1.0000", "no"] in rows
    assert [row[-1] for row in rows if row[1:2] == ["wrong-12.json"]] == ["yes", "yes"]
    assert "over 40 items: 9,999 shuffles, seed 2016" in text


def test_compare_says_that_one_document_is_too_few(shared):
    output = shared / "data/trial-en-sample-output.json"
    text = blindrun("compare", shared / "data/trial-en", output, output).stdout
    assert "too few units to reach significance at 0.05: that takes 6 documents" in text


def test_compare_names_the_output_that_is_at_fault(files):
    written(files[2], "0 1 1\n")
    done = blindrun("compare", *files, "--task", "copa", status=1)
    assert (done.stdout, f"{files[2]}, line 1: '1 1' chooses both" in done.stderr) == ("", True)


def test_gap_finds_its_task_and_names_the_published_variants(shared, tmp_path):
    standard, colloquial = (
        shared / f"data/copal-id/test_copal{name}.csv" for name in ("", "_colloquial")
    )
    first = written(tmp_path / "first", "".join(f"{n} 1 0\n" for n in range(560) if n != 381))
    result = blindrun_json("gap", standard, standard, colloquial, first)
    assert (result["a"]["name"], result["b"]["name"]) == ("standard", "colloquial")
    assert result["difference"] == pytest.approx(280 / 559)
    assert (result["p"], result["units"]) == (0.0001, 559)


def test_gap_s_table_gives_the_verdict(files):
    text = blindrun("gap", files[0], files[2], files[0], files[1]).stdout
    assert "Gap -0.0250, p = 1.0000: not significant" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "gold", "one"], "at least two outputs"),
        (["gap", "gold", "one"], "give four files"),
        (["gap", "--seed", "1"], "--seed needs the files"),
    ],
)
def test_too_few_files_are_bad_usage(arguments, message):
    assert message in blindrun(*arguments, status=2).stderr
