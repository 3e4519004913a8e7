import pytest

from blindrun.competition.runs.requests import request_runs
from blindrun.competition.runs.selection import RunRequest
from support.command import blindrun, blindrun_json
from support.page_reader import finish, submit
from support.served import ORGANIZER

pytestmark = pytest.mark.needs("bwrap")

HINT = "list scikit-learn in requirements.txt"
NO_MODULE = "python3 -S -c 'import sklearn'"


def run_on(served, dataset):
    [planned] = request_runs(served.comp, ORGANIZER, RunRequest(dataset=dataset))
    finish(served, planned.id)
    return planned.id


def test_the_log_has_no_colours_and_a_line_for_each_state_of_a_bar(served, ada):
    submit(ada, command=r"printf '1%%\r\033[32m\303\251 2%%\033[0m\r\ndone\n'")
    path, shown = f"/runs/{run_on(served, 'dev')}", "1%\né 2%\ndone\n"
    assert f"\n{shown}</pre>" in ada.get(path).text
    size = len(ada.get(f"{path}/log").content)
    rests = [ada.get(f"{path}/log?offset={offset}&shown=true") for offset in range(size + 1)]
    assert rests[0].text == shown
    assert all(shown.endswith(rest.text) for rest in rests)
    assert {rest.headers["x-offset"] for rest in rests} == {str(size)}


def test_a_dev_run_gets_its_hint_everywhere_and_a_hidden_run_nowhere(served, ada):
    submit(ada, command=NO_MODULE)
    competition = ("-C", served.comp.folder)
    assert HINT in blindrun(*competition, "run", "--dataset", "dev").stderr
    assert HINT in blindrun(*competition, "show", 1).stdout
    assert HINT in ada.read("/runs/1")
    hidden = run_on(served, "blind")
    assert "blindrun.toml" not in ada.read(f"/runs/{hidden}")
    shown = blindrun_json(*competition, "show", hidden)
    assert (shown["verdict"], shown["hints"]) == ("crashed", [])
