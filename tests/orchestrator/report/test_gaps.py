import csv
import json
from math import comb

import pytest

from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import create_competition
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.teams.teams import add_team
from support.command import blindrun, blindrun_json
from support.contest import ORGANIZER
from support.reports import read_csv

FILES = {"standard": "test_copal.csv", "colloquial": "test_copal_colloquial.csv"}
BOARDS = ("copal-id-standard", "copal-id-colloquial")

LONGER = """\
import json, os
with open(os.environ["outputDir"] + "/output.json", "w") as output:
    for item in map(json.loads, open(os.environ["inputDataset"] + "/questions.jsonl")):
        label = int(len(item["choice2"].split()) > len(item["choice1"].split()))
        answer = {"idx": item["idx"], "label": label, "protocol": "generated"}
        print(json.dumps(answer), file=output)
"""


def right_answers(path):
    with path.open(encoding="utf-8-sig") as file:
        return {
            item["idx"]
            for item in csv.DictReader(file)
            if int(len(item["choice2"].split()) > len(item["choice1"].split()))
            == int(item["label"])
        }


@pytest.mark.needs("bwrap")
def test_the_command_and_the_report_give_a_systems_gap_between_variants(shared, tmp_path):
    folder, data = tmp_path / "contest", shared / "data" / "copal-id"
    comp = create_competition(folder, "copal-id")
    (tmp_path / "system").mkdir()
    (tmp_path / "system" / "longer.py").write_text(LONGER)
    origin = Origin("folder", str(tmp_path / "system"))
    for team, groups in {"same": [BOARDS], "two-versions": [BOARDS[:1], BOARDS[1:]]}.items():
        add_team(comp, ORGANIZER, team)
        for boards in groups:
            request = EntryRequest(boards=boards, command="python3 longer.py")
            submit(comp, ORGANIZER, "longer", team, origin, request)
    for variant, name in FILES.items():
        add_dataset(comp, ORGANIZER, variant, data / name, tasks=("copal-id",), role="blind")
        blindrun("-C", folder, "run", "--dataset", variant)

    standard, colloquial = (right_answers(data / name) for name in FILES.values())
    differing, lead = len(standard ^ colloquial), abs(len(standard) - len(colloquial))
    extreme = [comb(differing, k) for k in range(differing + 1) if abs(2 * k - differing) >= lead]
    [found] = blindrun_json("-C", folder, "gap")
    [system] = found["systems"]
    assert (found["boards"], system["team"]) == (list(BOARDS), "same")
    assert lead > 0
    assert system["gap"]["difference"] == pytest.approx((len(standard) - len(colloquial)) / 559)
    assert system["gap"]["p"] == pytest.approx(sum(extreme) / 2**differing, abs=0.02)
    printed = blindrun("-C", folder, "gap").stdout
    assert f"{len(standard) / 559:.4f}" in printed
    assert "only one of the boards, and so no gap: 2" in printed

    site = tmp_path / "site"
    blindrun("-C", folder, "report", "--out", site)
    [line] = read_csv(site / "gap-1.csv")
    assert (float(line["variant:colloquial"]), float(line["p"])) == (
        len(colloquial) / 559,
        system["gap"]["p"],
    )
    page = (site / "index.html").read_text()
    for human in ("0.9500", "0.9562"):
        assert f"protocol: generated; chance: 0.5000; human: {human}" in page
    assert ">human</text>" in (site / "boards" / BOARDS[0] / "intervals.svg").read_text()
    scopes = json.loads((site / "boards" / BOARDS[0] / "scopes.json").read_text())["rows"][0]
    assert len([key for key in scopes if key.startswith("scope:")]) == 6

    blindrun("-C", folder, "report", "--out", site, "--board", BOARDS[1])
    assert [path.name for path in (site / "boards").iterdir()] == [BOARDS[1]]
    assert not (site / "gap-1.csv").exists()


def test_gap_says_so_when_no_boards_are_variants_of_each_other(tmp_path):
    create_competition(tmp_path / "contest")
    assert (
        "differ only in their variant"
        in blindrun("-C", tmp_path / "contest", "gap", status=1).stderr
    )
