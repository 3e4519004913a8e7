import pytest

from blindrun.competition.config.settings import load_config
from blindscore import InputError

LABELS = 'kind = "labels"\nshow = ["text"]\n'
PROGRAM = 'kind = "program"\nfolder = "p"\nscore = "f1"\n'


def loaded(folder, text):
    (folder / "competition.toml").write_text(f"format = 2\n{text}")
    return load_config(folder)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[tasks.t]\nshow = ["text"]', r"tasks\.t\.kind: this key is missing"),
        ('[tasks.t]\nkind = "lables"', "did you mean 'labels'"),
        (f"[tasks.t]\n{LABELS}lable = 'x'", r"tasks\.t\.lable: unknown key; did you mean 'label'"),
        (f"[tasks.t]\n{LABELS}folder = 'x'", r"tasks\.t\.folder: unknown key"),
        (f"[tasks.s]\n{LABELS}[tasks.t]\n{LABELS}label = 'text'", r"holds the label.*tasks\.t"),
        ('[tasks.t]\nkind = "program"\nfolder = "p"', r"tasks\.t\.score: this key is missing"),
        (f"[tasks.t]\n{PROGRAM}limits = {{ time = 'soon' }}", r"tasks\.t\.limits\.time"),
        (f"[tasks.copa]\n{LABELS}", "an installed task has this name"),
        (f"[tasks.stance]\n{LABELS}[boards.b]\ntask = 'stanse'", "did you mean 'stance'"),
        (f"[tasks.t]\n{PROGRAM}[boards.b]\ntask = 't'\nmetric = 'bleu'", "no metric 'bleu'"),
    ],
)
def test_a_faulty_declaration_is_named_with_its_key(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        loaded(tmp_path, text)


def test_a_board_takes_its_declared_tasks_metric_and_needs_no_language(tmp_path):
    tasks = f"[tasks.p]\n{PROGRAM}limits = {{ time = '2 min' }}\n[tasks.l]\n{LABELS}"
    boards = "[boards.p]\ntask = 'p'\n[boards.l]\ntask = 'l'\nmetric = 'macro-f1'"
    config = loaded(tmp_path, tasks + boards)
    assert [board.metric for board in config.boards.values()] == ["f1", "macro-f1"]
    assert config.tasks["p"].limits.time == 120
