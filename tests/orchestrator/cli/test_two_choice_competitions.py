"""Blind COPA and COPAL-ID competitions, from the command line, in the sandbox."""

import json
from functools import partial

import pytest

from blindscore import Reading
from blindscore.registry import get_task
from support.command import blindrun, blindrun_json
from support.two_choice import written

pytestmark = pytest.mark.needs("bwrap")

LOOK_UP = """
import json, os, sys
known, key, protocol = json.load(open("known.json")), sys.argv[1], sys.argv[2]
assert os.listdir(os.environ["inputDataset"]) == ["questions.jsonl"]
with open(os.environ["outputDir"] + "/choices.txt", "w") as output:
    print("# protocol:", protocol, file=output)
    for item in map(json.loads, open(os.environ["inputDataset"] + "/questions.jsonl")):
        assert set(item) == {"idx", "premise", "question", "choice1", "choice2"}
        item["text"] = item["premise"] + item["choice1"]
        label = known.get(str(item[key]), 0)
        print(item["idx"], 1 - label, label, file=output)
"""


class Contest:
    def __init__(self, folder, task):
        self.folder, self.task = folder, task
        blindrun("init", folder, "--preset", task)
        self.run = partial(blindrun, "-C", folder)
        self.json = partial(blindrun_json, "-C", folder)

    def add(self, name, path, role, *options):
        return self.run("dataset", "add", name, path, "--task", self.task, "--role", role, *options)

    def submit(self, team, boards, folder, command):
        self.run("team", "add", team)
        on_boards = [word for board in boards for word in ("--board", board)]
        self.run(
            "submit", "s", "--team", team, *on_boards, "--folder", folder, "--command", command
        )

    def scores(self):
        return {
            board["board"]: [(row["rank"], row["team"], row["score"]) for row in board["rows"]]
            for board in self.json("rank")
        }


def memorizer(folder, task, gold):
    """A system that knows these labels, by each item's text and by its id."""
    items = get_task(task).load_gold(gold, None, Reading()).items
    known = {key: i.label for i in items for key in (i.id, i.text.premise + i.text.choice1)}
    folder.mkdir()
    written(folder / "known.json", json.dumps(known))
    written(folder / "look_up.py", LOOK_UP)
    return folder


def test_a_blind_copa_competition_ranks_and_takes_an_xcopa_board(shared, tmp_path):
    contest, data = Contest(tmp_path / "contest", "copa"), shared / "data"
    test, chinese = data / "copa/datasets/copa-test.xml", data / "copa-jsonl/xcopa/val.zh.jsonl"
    with (contest.folder / "competition.toml").open("a") as settings:
        settings.write('\n[boards.xcopa-zh]\ntask = "copa"\nlanguage = "zh"\n')
    contest.add("dev", data / "copa/datasets/copa-dev.xml", "dev")
    assert "warning" not in contest.add("test", test, "blind").stderr
    assert "translation" in contest.add("zh", chinese, "blind", "--language", "zh").stderr

    first = next(example for example in get_task("copa").examples() if example.baseline)
    contest.submit("first", ["copa-en", "xcopa-zh"], first.folder, first.command)
    knower = memorizer(tmp_path / "system", "copa", test)
    contest.submit("knower", ["copa-en"], knower, "python3 look_up.py text generated")
    for dataset in ("test", "zh"):
        contest.run("run", "--dataset", dataset)

    assert contest.scores() == {
        "copa-en": [(1, "knower", 1), (2, "first", 0.5)],
        "xcopa-zh": [(1, "first", 0.55)],
    }


def test_a_blind_copal_id_competition_ranks_each_variant(shared, tmp_path):
    contest, data = Contest(tmp_path / "contest", "copal-id"), shared / "data/copal-id"
    standard, colloquial = data / "test_copal.csv", data / "test_copal_colloquial.csv"
    contest.add("standard", standard, "blind", "--public")
    contest.add("colloquial", colloquial, "blind")
    assert "same ids and the same labels on 559" in contest.add("dev", standard, "dev").stderr

    boards = ["copal-id-standard", "copal-id-colloquial"]
    knower = memorizer(tmp_path / "system", "copal-id", standard)
    contest.submit("by-text", boards, knower, "python3 look_up.py text generated")
    contest.submit("by-id", boards[:1], knower, "python3 look_up.py idx log-likelihood")
    for dataset in ("standard", "colloquial"):
        contest.run("run", "--dataset", dataset)

    scores = contest.scores()
    by_text, by_id = scores["copal-id-standard"]
    assert by_text == (1, "by-text", 1)
    # Seven standard errors from chance: the stored secret is random.
    assert 0.35 < by_id[2] < 0.65
    assert scores["copal-id-colloquial"][0][2] < 0.6
    on_standard, on_colloquial = (" ".join(board["notes"]) for board in contest.json("rank"))
    for word in ("public", "protocol"):
        assert word in on_standard
        assert word not in on_colloquial

    ((measured,),) = (found["systems"] for found in contest.json("gap"))
    assert measured["team"] == "by-text"
    assert measured["gap"]["difference"] == pytest.approx(1 - scores["copal-id-colloquial"][0][2])
    assert measured["gap"]["significant"]
