"""A team's `try` and `score`, against a task that only the server declares."""

import shutil

import pytest

from blindrun.competition.data.importing import add_dataset, update_dataset
from blindrun.programs.datasets import reference_digest
from blindrun.storage.archives import stream_tree
from support.command import blindrun, blindrun_json
from support.own_tasks import ORGANIZER, OwnContest
from support.server import serving

pytestmark = pytest.mark.needs("bwrap")

LABELS = """
[tasks.stance]
kind = "labels"
id = "id"
label = "stance"
show = ["text"]
metric = "macro-f1"
[boards.stance]
task = "stance"
[boards.syllables]"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("own")
    contest = OwnContest(root, edit=("[boards.syllables]", LABELS))
    contest.enter("a")
    contest.labels = OwnContest(root / "labels", "labels")
    dev = contest.labels.folder / "data/dev.csv"
    add_dataset(contest.comp, ORGANIZER, "stance", dev, tasks=("stance",), role="dev")
    with serving(contest.folder) as server:
        yield contest, server


def ask(served, role, counts, tmp_path):
    contest, server = served
    (tmp_path / "syllables.txt").write_text(counts)
    reference = role and reference_digest(contest.folder / "data" / role / "reference_data")
    with server.client(contest.tokens["a"]) as client:
        return client.post(
            "/api/v1/tasks/syllables/results",
            params={"reference": reference},
            content=stream_tree(tmp_path, "output"),
        )


def test_try_and_score_give_what_a_dev_run_does(served, tmp_path):
    contest, server = served
    contest.configure("rules", share_dev_data=True)
    contest.labels.enter("a", "keywords")
    team = {"env": server.env(contest.tokens["a"]), "cwd": tmp_path}
    blindrun("download", "--out", "data", **team)
    for own, data, system in ((contest, "dev", "vowels"), (contest.labels, "stance", "keywords")):
        [run] = own.run("dev")
        shutil.copytree(own.folder / "systems" / system, tmp_path / system)
        where = ("--board", own.board, "--folder", system, "--save-output", f"{data}.jsonl")
        tried = blindrun_json("try", f"data/{data}", *where, **team)
        scored = blindrun_json(
            "score", f"data/{data}", f"{data}.jsonl", "--task", own.board, **team
        )
        assert tried["value"] == scored["value"] == run.score
        assert tried["signature"] == scored["signature"] == run.scores.signature


def test_the_programs_words_come_only_with_the_labels(served, tmp_path):
    served[0].configure("rules", share_dev_data=True)
    assert "must have 20 counts" in ask(served, "dev", "1", tmp_path).text
    served[0].configure("rules", share_dev_data=False)
    assert "20" not in ask(served, "dev", "1", tmp_path).text
    answer = ask(served, "dev", "9 " * 20, tmp_path).json()
    assert (list(answer["figures"]), answer["units"]) == (["error", "exact"], None)


def test_knowing_a_hidden_sets_references_is_not_confirmed(served, tmp_path):
    hidden, unknown = (ask(served, role, "2", tmp_path) for role in ("blind", ""))
    assert (hidden.status_code, hidden.text) == (404, unknown.text)


def test_a_team_without_the_licence_gets_no_score(served, tmp_path):
    update_dataset(served[0].comp, ORGANIZER, "dev", None, licence="ldc")
    try:
        assert ask(served, "dev", "2 " * 20, tmp_path).status_code == 403
    finally:
        update_dataset(served[0].comp, ORGANIZER, "dev", None, licence="")


def test_teams_learn_nothing_of_where_the_program_lies(served):
    with served[1].client(served[0].tokens["a"]) as client:
        boards = client.get("/api/v1/boards")
    assert {board["declaration"]["kind"] for board in boards.json()} == {"labels", "program"}
    assert "scoring_program" not in boards.text


def test_a_dataset_for_one_of_several_tasks_needs_its_task_named(served):
    contest, _ = served
    add = ("dataset", "add", "more", contest.folder / "data/dev", "--role", "dev")
    refused = blindrun("-C", contest.folder, *add, status=1)
    assert "give --task stance or --task syllables" in refused.stderr
