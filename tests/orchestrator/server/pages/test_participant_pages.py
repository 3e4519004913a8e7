import io
import re
import tarfile

import pytest

from blindrun.competition.runs.actions import cancel_run
from blindrun.competition.runs.requests import request_runs
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.runs.views import list_runs
from blindrun.competition.submissions.rules import grant
from blindrun.competition.submissions.systems import list_systems
from support.images import saved_files, tar_of
from support.page_reader import client_of, finish, submit, words
from support.served import BOARD, ORGANIZER


def run_on_dev(served, reader):
    path = reader.post("/systems/run", system="ada/guess@1", dataset="dev").url.path
    finish(served, int(path.rpartition("/")[2]))
    return path


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/runs?board=copa-en", "/runs?board=copa-en"),
        ("//example.org", "/"),
        ("/\\example.org", "/"),
        ("/\t/example.org", "/"),
        ("https://example.org", "/"),
    ],
)
def test_signing_in_leads_on_only_within_the_site(served, app, wanted, reached):
    form = {"token": served.tokens["ada"], "next": wanted}
    response = client_of(app).post("/sign-in", data=form, follow_redirects=False)
    assert response.headers["location"] == reached


def test_a_form_sent_after_signing_out_says_that_nothing_was_done(ada):
    ada.post("/sign-out")
    assert "nothing was done" in ada.send("/finals", 401, system="guess", board=BOARD)


def test_a_new_team_is_told_what_to_do_on_each_empty_page(ada):
    for path, advice in {
        "/": "submit a system",
        "/systems": "Submit one",
        "/runs": "Start a dev run",
        "/finals": "Submit a system",
        "/leaderboard": "first ok dev run",
        "/results": "have not been released",
        "/vms": "send the organizer your public SSH key",
    }.items():
        assert advice in ada.read(path)


def test_an_address_that_names_nothing_gets_a_page_that_says_so(ada):
    for path in ("/nothing", "/runs/7", "/runs/x", f"/runs/{10**30}", "/results/x", "/data/x"):
        assert ada.read(path, 404).startswith("Not found")


def test_dev_data_is_offered_only_once_it_is_shared_and_hidden_data_never(served, ada, chair):
    assert "Download" not in ada.read("/data")
    assert "may be licensed" in ada.read("/data/dev", 403)
    served.configure("share_dev_data = false", "share_dev_data = true")
    assert ada.read("/data").count("Download") == 1
    with tarfile.open(fileobj=io.BytesIO(ada.get("/data/dev").content)) as archive:
        contents = [archive.extractfile(member).read() for member in archive if member.isfile()]
    assert b"Premise 6." in b"".join(contents)
    for reader in (ada, chair):
        reader.get("/data/blind", 403)


def test_a_late_submission_is_refused_with_the_deadline_and_what_was_typed(served, ada):
    served.configure('# deadline = "2027', 'deadline = "2020')
    page = submit(ada, 409, name='"><b>', command="</textarea>", kind="image")
    assert "The deadline passed at 2020-04-24 23:59:59 AoE" in words(page)
    assert 'value="&#34;&gt;&lt;b&gt;"' in page.text
    assert ">&lt;/textarea&gt;</textarea>" in page.text
    assert 'value="image" checked' in " ".join(page.text.split())
    assert list_systems(served.comp, ORGANIZER) == []


def test_a_saved_image_is_taken_as_an_image(ada):
    image = tar_of(saved_files(tar_of({"answer.py": b""})))
    assert "guess@1 Image," in words(submit(ada, content=image, kind="image"))


def test_a_submission_that_leaves_the_chosen_final_warns_once(ada):
    submit(ada)
    ada.post("/finals", system="ada/guess@1", board=BOARD)
    assert f"The final on {BOARD} stays ada/guess@1" in words(submit(ada))
    assert "stays" not in ada.read("/systems")


def test_a_spent_quota_is_explained_on_the_systems_page(served, ada):
    served.configure("dev_runs_per_day = 50", "dev_runs_per_day = 0")
    submit(ada)
    page = ada.send("/systems/run", 409, system="ada/guess@1", dataset="dev")
    assert page.startswith("Systems")
    assert "quota of 0 dev runs" in page


def test_a_hidden_attempt_is_offered_when_granted_and_spent_only_when_confirmed(served, ada):
    submit(ada)
    assert "run on blind" not in ada.read("/finals")
    grant(served.comp, ORGANIZER, "ada", hidden_attempts=1)
    assert "1 hidden attempt left: run on blind" in ada.read("/finals")
    assert "fixes the final" in ada.read(f"/launch?dataset=blind&board={BOARD}&again=yes")
    assert list_runs(served.comp, ORGANIZER) == []
    assert "pending" in ada.send("/launch", dataset="blind", board=BOARD, again="yes")
    assert "Only the organizer can reopen it" in ada.read("/finals")


@pytest.mark.needs("bwrap")
def test_a_dev_run_shows_its_accuracy_and_can_be_repeated(served, ada):
    served.configure("share_dev_data = false", "share_dev_data = true")
    submit(ada)
    path = run_on_dev(served, ada)
    page = ada.read(path)
    assert "all accuracy 0.7143 5 7" in page
    assert "Error analysis" not in page
    assert "already a result" in ada.send("/systems/run", system="ada/guess@1", dataset="dev")
    assert ada.send(f"{path}/again").startswith("Run 2")


@pytest.mark.needs("bwrap")
def test_an_invalid_output_shows_its_problems_and_the_log_as_text(served, ada):
    submit(ada, command=r"""printf '<img>\377\344\270'; echo '[' >$outputDir/output.json""")
    path = run_on_dev(served, ada)
    page = ada.get(path)
    assert "Problems in the output error" in words(page)
    # The last two bytes begin a character, so the script is to read on from before them.
    assert "&lt;img&gt;\ufffd</pre>" in page.text
    assert 'data-offset="6"' in page.text
    assert ada.get(f"{path}/log?offset=6").content == b"\344\270"


def test_a_long_list_of_runs_goes_on_over_pages_that_keep_the_filter(served, ada):
    submit(ada)
    for _ in range(52):
        [planned] = request_runs(served.comp, ORGANIZER, RunRequest(dataset="dev"))
        cancel_run(served.comp, ORGANIZER, planned.id)
    newer, older = ada.get("/runs?dataset=dev"), ada.get("/runs?dataset=dev&skip=50")
    assert 'href="/runs?dataset=dev&amp;skip=50">Older' in newer.text
    assert "Older" not in older.text
    listed = re.findall(r">Run (\d+)<", newer.text + older.text)
    assert listed == [str(run_id) for run_id in range(52, 0, -1)]
