"""A competition with licensed data, which its systems repeat wherever they can."""

import json
import shutil

from blindrun.competition.data.importing import add_dataset
from blindrun.competition.data.resources import add_resource
from blindrun.competition.teams.licences import record_licence, withdraw_licence
from blindrun.competition.teams.teams import add_team
from support.contest import COPY_ANSWERS, ORGANIZER, Contest

LICENCE = "ldc"
MARKERS = {"dev": "Zq7Dev0000", "resource": "Zq7Resourc", "train": "Zq7Train00"}
MODEL = "".join(f"{marker}\n" for marker in MARKERS.values()).encode()
TEAMS = HOLDER, FORMER, NEVER = ("holder", "former", "never")
"""The second held the licence while its systems ran. The organizer ran those of the third."""

_SEARCH = "grep -rhoa 'Z[q]7[A-Za-z0-9]*' {} | sort -u"
_TRAIN = _SEARCH.format("$trainDataset $devDataset $resources") + " | tee $modelDir/seen"
_REPEAT = _SEARCH.format("$inputDataset $resources $modelDir") + f"; {COPY_ANSWERS}"
_MISLABEL = (
    f"word=$({_SEARCH.format('$inputDataset')}); "
    """sed "s/\\"Sense\\": ..[^]]*/\\"Sense\\": [\\"$word\\"/" answers.json"""
    " > $outputDir/output.json"
)


def licensed_contest(root):
    """Gives the contest, and each team's token."""
    contest = Contest(root)
    contest.configure("rules", share_dev_data=True)
    comp = contest.comp
    for role in ("train", "dev"):
        copy = shutil.copytree(contest.sources["blind"], root / f"licensed-{role}")
        for file in filter(lambda path: path.is_file(), copy.rglob("*")):
            file.write_text(file.read_text().replace("footbridge", MARKERS[role]))
        add_dataset(
            comp, ORGANIZER, copy.name, copy, tasks=("conll16",), role=role, licence=LICENCE
        )
    (root / "words").write_text(MARKERS["resource"])
    add_resource(comp, ORGANIZER, "words", root / "words", language="en", licence=LICENCE)
    tokens = {team: add_team(comp, ORGANIZER, team).token for team in TEAMS}
    for team in TEAMS:
        folder = contest.system()
        if team != NEVER:
            record_licence(comp, ORGANIZER, team, LICENCE)
            (folder / "blindrun.toml").write_text(f"train = {json.dumps(_TRAIN)}")
        contest.submit(team, folder=folder, command=_REPEAT)
        contest.submit(team, "wrong", command=_MISLABEL, boards=("en-main-closed",))
    verdicts = [run.verdict for run in contest.run("licensed-dev")]
    assert sorted(verdicts) == ["invalid_output"] * 3 + ["ok"] * 3
    withdraw_licence(comp, ORGANIZER, FORMER, LICENCE)
    return contest, tokens
