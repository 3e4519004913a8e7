import re

import pytest

from blindrun.competition.teams import teams
from support.command import blindrun, blindrun_json
from support.contest import BOARD, ORGANIZER, Contest, as_prediction
from support.reports import Quiz, files_in


def cells(output):
    return [re.split(r"\s{2,}", line.strip()) for line in output.splitlines()]


def test_rank_prints_the_ranking_with_all_that_stands_beside_it(tmp_path):
    quiz = Quiz(tmp_path)
    quiz.add_dataset("dev", "dev")
    quiz.score("a", range(40))
    quiz.answer("a", range(10), dataset="dev")
    quiz.enter("b")
    quiz.answer("b", range(39), time_limit=5)
    quiz.score("org", (), baseline=True)
    quiz.score("c", range(40))
    teams.disqualify(quiz.comp, ORGANIZER, "c", "no\x1b[2J paper")
    printed = blindrun("-C", quiz.folder, "rank").stdout
    assert cells(printed)[:6] == [
        ["copa-en: accuracy on blind, gold version 1"],
        [
            "Rank",
            "Team",
            "System",
            "Score",
            "95% interval",
            "Cannot tell from",
            "dev*",
            "Training",
            "Marks",
        ],
        ["1", "a", "sys@1", "1.0000", "0.9119 to 1.0000", "0.2500", "declared"],
        ["2", "b", "sys@1", "0.9750", "0.9244 to 1.0000", "leader, above", "declared", "[1]"],
        ["baseline", "org", "sys@1", "0.0000", "0.0000 to 0.0881", "declared"],
        ["Not ranked: c/sys@1: disqualified (no[2J paper)"],
    ]
    for line in ("chance: 0.5000", "* Not ranking", "[1] ran with other limits", "seed 2016"):
        assert printed.count(line) == 1


@pytest.mark.needs("bwrap")
def test_details_and_the_report_give_breakdowns_but_never_a_systems_own_text(tmp_path):
    contest = Contest(tmp_path)
    contest.configure(f"boards.{BOARD}", lenient=True)
    lines = [as_prediction(gold) for gold in contest.gold()]
    stray = lines[0] | {"Sense": ["Smuggled sense"], "DocID": "smuggled-document"}
    contest.submit("a", lines=[*lines, stray, lines[1] | {"Sense": ["Smuggled too"]}])
    contest.submit("b", lines=[{"Smuggled": "in a validation message"}])
    contest.run("blind")
    command = ("-C", contest.folder, "rank", "--board", BOARD, "--details")
    [board] = blindrun_json(*command)
    tables = {table["name"]: table["rows"][0] for table in board["details"]}
    assert tables["components"]["recall"] == 1
    assert tables["components"]["precision"] == len(lines) / (len(lines) + 2)
    assert "component:connective" not in tables["components-non_explicit"]
    senses = {key.removeprefix("label:") for key in tables["labels"] if ":" in key}
    assert senses == {line["Sense"][0] for line in lines}

    printed = blindrun(*command).stdout
    for text in ("F1 by component", "F1 by scope", "hedged lines: 1", *senses):
        assert text in printed
    assert "b/sys@1: invalid_output" in printed
    blindrun("-C", contest.folder, "report", "--out", tmp_path / "site", "--board", BOARD)
    assert (
        b"smuggled"
        not in b"".join([printed.encode(), *files_in(tmp_path / "site").values()]).lower()
    )
