"""A small COPA competition, and talking to its server, for the server's tests."""

import io
import zipfile
from typing import NamedTuple

from blindrun.competition.access import local_organizer
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.teams.teams import add_team
from blindrun.competition.teams.tokens import issue_token
from support.two_choice import items, written

ORGANIZER = local_organizer()
BOARD = "copa-en"
LABELS = [0, 0, 0, 0, 0, 1, 1]

ANSWER = """\
import json, os
with open(os.environ["outputDir"] + "/output.json", "w") as output:
    for line in open(os.environ["inputDataset"] + "/questions.jsonl"):
        print(json.dumps({"idx": json.loads(line)["idx"], "label": 0}), file=output)
print("answered")
"""
COMMAND = "python3 answer.py"


class Served(NamedTuple):
    """`tokens` are those of the teams ada and bo, of "organizer" and of "worker"."""

    comp: Competition
    tokens: dict

    def configure(self, old, new):
        file = self.comp.folder / "competition.toml"
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def staged(self):
        root = self.comp.store.staging.root
        return sorted(root.iterdir())


def set_up(folder):
    comp = create_competition(folder / "comp", "copa", name="Trial")
    blind = [
        {**item, "premise": f"Unseen {item['idx']}.", "choice1": f"Other {item['idx']}."}
        for item in items(LABELS, first_id=100)
    ]
    for role, records in (("dev", items(LABELS)), ("blind", blind)):
        gold = written(folder / f"{role}.jsonl", records)
        add_dataset(comp, ORGANIZER, role, gold, tasks=("copa",), role=role, language="en")
    return Served(comp, issue_tokens(comp))


def issue_tokens(comp):
    tokens = {name: add_team(comp, ORGANIZER, name).token for name in ("ada", "bo")}
    for role in ("organizer", "worker"):
        tokens[role] = issue_token(comp, ORGANIZER, role, f"the {role}").token
    return tokens


def zipped(files=None):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in (files or {"answer.py": ANSWER}).items():
            archive.writestr(name, content)
    return buffer.getvalue()


def upload(client, content=None, file_name="system.zip", **fields):
    fields = {"name": "guess", "boards": BOARD, "command": COMMAND, **fields}
    file = (file_name, zipped() if content is None else content)
    return client.post("/api/v1/systems", data=fields, files={"file": file})
