"""25 teams on all eight CoNLL boards, in real sandboxes, from the first entry to the report."""

import json
import re
import shutil

import pytest

from blindrun.competition.access import Refused
from blindrun.competition.data.importing import add_dataset, update_dataset
from blindrun.competition.data.resources import add_resource
from blindrun.competition.folder import create_competition
from blindrun.competition.rankings.release import release
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.rankings.standings import standings
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.teams import teams
from support.command import blindrun, blindrun_json
from support.contest import ORGANIZER, read_lines, write_lines
from support.full_field import COMMAND, HOSTILE, TEAMS, Sheet, place, read_gold
from support.reports import compile_latex, files_in, read_csv

SOURCES = {
    "en-dev": "gum-en/dev",
    "en-test": "trial-en",
    "en-blind": "gum-en/test",
    "zh-blind": "gcdt-zh/test",
}
FAVOURED, TWINS, FAILING, LATE = "team-03", ("team-07", "team-08"), "team-20", "team-21"
BESIDE = "en-main-closed"
"""The board that also has dev and test runs."""


@pytest.mark.needs("bwrap", "pdflatex", "pdftotext")
def test_25_teams_go_through_a_deadline_a_tie_a_failure_a_correction_and_the_release(
    shared, tmp_path
):
    folder = tmp_path / "contest"
    comp = create_competition(folder, name="A shared task with 25 simulated teams")
    gold = {name: read_gold(shared / "data" / path) for name, path in SOURCES.items()}
    for name, path in SOURCES.items():
        tasks, role = ("conll16", "conll16-sense"), name[3:]
        add_dataset(comp, ORGANIZER, name, shared / "data" / path, tasks=tasks, role=role)
    (tmp_path / "clusters").write_text("0110 the\n")
    add_resource(comp, ORGANIZER, "brown", tmp_path / "clusters", language="en", about="Clusters")

    sheets = {team: _sheets(team, gold) for team in [*TEAMS, "organizers"]}
    for team in sheets:
        teams.add_team(comp, ORGANIZER, team)
    for team in (team for team in sheets if team != LATE):
        _submit(comp, team, sheets[team], tmp_path)

    _set_deadline(folder, "2016-04-24 23:59 AoE")
    with pytest.raises(Refused, match="deadline passed"):
        _submit(comp, LATE, sheets[LATE], tmp_path)
    teams.extend_deadline(comp, ORGANIZER, LATE, "2999-01-01 00:00 UTC")
    _submit(comp, LATE, sheets[LATE], tmp_path)
    with pytest.raises(Refused, match="teams may submit until"):
        release(comp, ORGANIZER)
    teams.extend_deadline(comp, ORGANIZER, LATE, "2016-04-25 23:59 AoE")

    for name in SOURCES:
        boards = () if name.endswith("blind") else ("--board", BESIDE)
        blindrun("-C", folder, "run", "--dataset", name, "--jobs", 2, *boards)
    before = blindrun_json("-C", folder, "rank")
    _check_rankings(before, sheets, gold)

    corrected = _correct(shared / "data" / SOURCES["en-blind"], sheets[FAVOURED]["en"], tmp_path)
    update_dataset(comp, ORGANIZER, "en-blind", corrected)
    gold["en-blind"] = read_gold(corrected)
    rescored = rescore(comp, ORGANIZER)
    assert (len(rescored.rescored), rescored.stale) == (4 * 25, [])
    [move] = [m for m in rescored.moves if (m.team, m.board) == (FAVOURED, "en-sense-open")]
    assert move.before.rank > move.after.rank == 1
    after = blindrun_json("-C", folder, "rank")
    _check_rankings(after, sheets, gold)
    assert after[4:] == before[4:]

    participant = teams.as_team(comp, ORGANIZER, "team-01")
    assert not any(board.rows or board.unranked for board in standings(comp, participant))
    release(comp, ORGANIZER)
    for seen, board in zip(standings(comp, participant), after, strict=True):
        assert [(r.rank, r.score) for r in seen.rows] == [
            (r["rank"], r["score"]) for r in board["rows"]
        ]
        assert [one.status for one in seen.unranked] == ["failed"]

    site = tmp_path / "site"
    assert blindrun("-C", folder, "report", "--out", site).stderr == ""
    for board in after:
        _check_tables(site / "boards" / board["board"], board, sheets, gold)
    _check_nothing_hidden(site, gold, tmp_path, shared)
    typeset = compile_latex(site)
    assert all(name in typeset for name in ("=1+1", "<script>", "& 100%", "北京大学"))


def _sheets(team, gold):
    team = TWINS[0] if team in TWINS else team
    skill = 0.72 - 0.013 * TEAMS.index(team) if team in TEAMS else 0.2
    known = {
        language: [line for name in gold if name.startswith(language) for line in gold[name]]
        for language in ("en", "zh")
    }
    return {language: Sheet(language, known[language], skill, team) for language in known}


def _submit(comp, team, sheets, root):
    folder = root / f"system-{[*TEAMS, 'organizers'].index(team)}"
    for sheet in sheets.values():
        sheet.write(folder)
    baseline = team not in TEAMS
    request = EntryRequest(
        boards=tuple(comp.config.boards),
        command='cat "$inputDataset"/raw/*; exit 3' if team == FAILING else COMMAND,
        data=("train",),
        tools=("A tagger=https://example.org/tools/tagger_v2",) * (team in HOSTILE),
        baseline=baseline,
    )
    name = "guess" if baseline else "parser"
    submit(comp, ORGANIZER, name, team, Origin("folder", str(folder)), request)


def _set_deadline(folder, moment):
    path = folder / "competition.toml"
    path.write_text(path.read_text().replace("[rules]\n", f'[rules]\ndeadline = "{moment}"\n'))


def _correct(source, sheet, root):
    """A copy in which the sheet turns out to be right about every fourth relation."""
    copy = shutil.copytree(source, root / "corrected", copy_function=shutil.copyfile)
    lines = read_lines(copy / "relations.json")
    for line, relation in list(zip(lines, read_gold(source), strict=True))[::4]:
        line["Sense"] = [sheet.senses[place(relation)]]
    write_lines(copy / "relations.json", lines)
    return copy


def _check_rankings(boards, sheets, gold):
    assert len(boards) == 8
    for board in boards:
        language, task = board["language"], board["task"]
        assert board["dataset"] == f"{language}-blind"
        scores = {
            team: own[language].score(task, gold[board["dataset"]])
            for team, own in sheets.items()
            if team != FAILING
        }
        ranks = {
            team: 1 + sum(scores[rival] > scores[team] for rival in scores if rival in TEAMS)
            for team in scores
            if team in TEAMS
        }
        rows = {row["team"]: row for row in board["rows"]}
        assert {team: row["score"] for team, row in rows.items()} == {
            team: float(score) for team, score in scores.items()
        }
        assert {team: row["rank"] for team, row in rows.items()} == ranks | {"organizers": None}
        assert [scores[team] for team in rows] == sorted(scores.values(), reverse=True)
        assert ranks[TWINS[0]] == ranks[TWINS[1]]
        assert ranks[TWINS[0]] + 1 not in ranks.values()
        assert rows[TWINS[1]]["like_above"] is True
        assert rows["organizers"]["like_leader"] is False
        assert all(row["low"] < row["score"] < row["high"] for row in rows.values())
        assert [(u["team"], u["status"]) for u in board["unranked"]] == [(FAILING, "crashed")]


def _check_tables(folder, board, sheets, gold):
    language, task, blind = board["language"], board["task"], gold[board["dataset"]]
    names = ("ranking", "scopes", "labels")
    tables = [json.loads((folder / f"{name}.json").read_text())["rows"] for name in names]
    lines = read_csv(folder / "ranking.csv")
    for row, line, ranking, scopes, labels in zip(board["rows"], lines, *tables, strict=True):
        sheet = sheets[row["team"]][language]
        assert ranking["team"] == scopes["team"] == labels["team"] == row["team"]
        assert line["team"] == row["team"].replace("=", "'=")
        for key in ("score", "low", "high"):
            assert float(line[key]) == ranking[key] == row[key]
        assert ranking["metric:scorer2016"] == row["other_metrics"]["scorer2016"]
        # The Chinese corpus has no explicit relation.
        explicit = float(sheet.score(task, blind, [True])) if language == "en" else None
        assert scopes["scope:explicit"] == explicit
        assert scopes["scope:non_explicit"] == float(sheet.score(task, blind, [False]))
        if task == "conll16-sense":
            sense = {"en": "Comparison.Contrast", "zh": "Causation"}[language]
            assert labels[f"label:{sense}"] == float(sheet.sense_f1(blind, sense))
        for name in ("en-dev", "en-test") * (board["board"] == BESIDE):
            assert ranking[f"dataset:{name}"] == float(sheet.score(task, gold[name]))
    assert len(read_csv(folder / "pairs.csv")) == 25 * 24 // 2
    assert [line["team"] for line in read_csv(folder / "unranked.csv")] == [FAILING]
    assert (folder / "components.csv").exists() == (task == "conll16")
    for plot in ("intervals", "significance", "heat-map"):
        assert "北京大学" in (folder / f"{plot}.svg").read_text()
        assert (folder / f"{plot}.pdf").read_bytes().startswith(b"%PDF")


def _check_nothing_hidden(site, gold, root, shared):
    """The failing team printed all of the blind text into its log."""
    secrets = {line["DocID"] for lines in gold.values() for line in lines}
    for name in ("en-blind", "zh-blind"):
        lines = read_lines(shared / "data" / SOURCES[name] / "relations.json")
        secrets |= {text[:25] for line in lines[::40] if len(text := line["Arg1"]["RawText"]) > 25}
    secrets |= {str(root), str(shared), COMMAND}
    pattern = re.compile(b"|".join(re.escape(secret.encode()) for secret in secrets))
    assert [name for name, content in files_in(site).items() if pattern.search(content)] == []
