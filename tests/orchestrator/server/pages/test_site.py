"""The site's pages, dates, news and starter kit."""

import io
import re
import shutil
import zipfile

import pytest

from blindrun.competition.access import VISITOR, Forbidden
from blindrun.competition.audit import list_events
from blindrun.competition.data.datasets import find_dataset, list_datasets
from blindrun.competition.data.importing import update_dataset
from blindrun.competition.folder import create_competition
from blindrun.competition.maintenance.backups import restore_backup, write_backup
from blindrun.competition.pages import all_pages, read_terms
from blindrun.competition.rankings.standings import dev_standings, standings
from blindrun.competition.records.datasets import find_inputs
from blindrun.competition.runs.views import list_runs
from blindrun.competition.site import kit
from blindrun.competition.site.announcements import NewAnnouncement, announce
from blindrun.competition.site.boards import board_accounts
from blindrun.competition.submissions.systems import list_systems
from blindrun.competition.teams.teams import list_teams
from blindscore.problems import InputError
from support.command import blindrun
from support.page_reader import client_of, submit, words
from support.served import BOARD, ORGANIZER

HOSTILE = "<script>alert(1)</script> & 北大"
PAGE = "# Café\n\nOne *line*,\nand “another”.\n"


@pytest.fixture
def visitor(served, app):
    served.configure("public = false", "public = true")
    return client_of(app)


@pytest.fixture
def pages(served):
    return served.comp.folder / "pages"


def menu(response):
    return re.findall(r">([^<>]+)</a>", re.search(r"<nav .*?</nav>", response.text, re.S)[0])


def test_until_it_is_public_only_those_who_sign_in_read_the_site(app, ada, pages):
    for path in ("/", "/site", "/site/pages/task", "/results", "/site/results/none"):
        answer = client_of(app).get(path)
        assert answer.url.path == "/sign-in"
        assert "<nav" not in answer.text
    assert "Each item has a premise" in ada.read("/site/pages/task")
    assert 'href="/site"' in ada.get("/").text
    shutil.rmtree(pages)
    assert 'href="/site"' not in ada.get("/").text


def test_a_visitor_has_none_of_a_members_rights_though_the_site_is_public(served, visitor):
    for function in (list_teams, list_runs, list_systems, list_datasets, list_events, standings):
        with pytest.raises(Forbidden):
            function(served.comp, VISITOR)
    with pytest.raises(Forbidden):
        dev_standings(served.comp, VISITOR, BOARD)
    with pytest.raises(Forbidden):
        announce(served.comp, VISITOR, NewAnnouncement(title="Mine"))


def test_the_menu_has_the_pages_in_order_and_no_draft(visitor, pages, chair):
    for name in ("10-venue.md", "2 Call for papers.md", "Terms.MD", "._task.md", "notes.txt"):
        (pages / name).write_text("No heading.")
    assert menu(visitor.get("/")) == [
        *("Home", "Call for papers", "Venue", "The task", "Boards", "Rules", "Terms"),
        *("Starter kit", "News", "Results"),
    ]
    assert visitor.get("/site/pages/terms.draft").status_code == 404
    assert "This is a draft" in chair.read("/site/pages/terms.draft")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cafe.md", PAGE.encode()),
        ("Cafe.md.txt", PAGE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("cafe.markdown", PAGE.encode("utf-16")),
        ("CAFE.MD", ("\n\n" + PAGE).encode("cp1252")),
        ("cafe.md", PAGE.replace("# Café", "Café\n====").encode()),
        ("cafe.md", PAGE.replace("# Café", '---\nlayout: page\ntitle: "Café"\n---').encode()),
    ],
)
def test_a_page_reads_the_same_however_it_was_saved(visitor, pages, name, content):
    (pages / name).write_bytes(content)
    assert words(visitor.get("/site/pages/cafe")) == "Café One line, and “another”."


def test_an_edit_shows_at_once_and_stays_text(served, visitor, pages):
    assert words(visitor.get("/")).startswith("Trial")
    (pages / "index.md").write_text(f"# {HOSTILE}\n\n{HOSTILE}")
    served.configure('title = "COPA in English"', f'title = "{HOSTILE}"\nabout = "{HOSTILE}"')
    served.configure('# text = "..."', f'text = "**Be fair.** {HOSTILE}"')
    served.configure('# "System papers due"', f'"{HOSTILE}"')
    announce(served.comp, ORGANIZER, NewAnnouncement(title=HOSTILE, text=HOSTILE))
    for path, times in {"/": 6, "/site/boards": 2, "/site/rules": 1, "/site/news": 2}.items():
        page = visitor.get(path)
        assert words(page).count(HOSTILE) == times, path
        assert "<script>" not in page.text
    assert "<strong>Be fair.</strong>" in visitor.get("/site/rules").text


def test_nothing_outside_the_folder_and_no_hidden_file_is_served(served, visitor, pages, chair):
    secret = served.comp.folder / "secret.png"
    secret.write_text("SECRET")
    for name in ("out.md", "out.png"):
        (pages / name).symlink_to(secret)
    (pages / "up").symlink_to(served.comp.folder)
    for name in (".hidden.png", "notes.txt", "logo.svg"):
        (pages / name).write_text(name)
    for name in ("out.png", "up/secret.png", "..%2Fsecret.png", str(secret), ".hidden.png"):
        assert visitor.get(f"/site/files/{name}").status_code == 404, name
    for path in ("files/notes.txt", "files/terms.draft.md", "pages/out", f"files/{'a' * 300}.png"):
        assert visitor.get(f"/site/{path}").status_code == 404, path
    logo = visitor.get("/site/files/logo.svg")
    assert logo.text == "logo.svg"
    assert "sandbox" in logo.headers["content-security-policy"]
    assert "out.md It is not a file within pages/. not shown" in chair.read("/organizer/site")


def test_a_draft_is_not_the_terms_and_terms_that_cannot_be_read_are_an_error(served, pages, chair):
    served.configure('registration = "closed"', 'registration = "open"')
    assert read_terms(served.comp) is None
    assert "there is no pages/terms.md" in chair.read("/organizer/site")
    (pages / "terms.draft.md").rename(pages / "terms.md")
    assert read_terms(served.comp).text == (pages / "terms.md").read_text()
    assert "there is no pages/terms.md" not in chair.read("/organizer/site")
    (pages / "terms.md").write_bytes(b"PK\3\4 from a word processor")
    with pytest.raises(InputError, match=r"must mend terms\.md"):
        read_terms(served.comp)


def test_dates_are_in_order_with_their_zones(served, visitor):
    served.configure("# deadline =", "deadline =")
    served.configure(
        '# "System papers due" = "2027-05-22"', 'Workshop = 2099-08-01\nCall = "2020-1-5"'
    )
    assert re.search(
        r"Call 5 January 2020 \(passed\) Submission deadline 24 April 2027, 23:59 AoE .*"
        r"Workshop 1 August 2099$",
        words(visitor.get("/")),
    )


def test_a_time_among_the_dates_needs_its_zone(served):
    served.configure('# "System papers due" = "2027-05-22"', 'Papers = "2027-05-22 12:00"')
    with pytest.raises(InputError, match=r"site\.dates\.Papers.*no time zone"):
        type(served.comp)(served.comp.folder)


def test_an_announcement_reaches_visitors_and_teams_until_it_is_removed(
    served, visitor, ada, chair
):
    assert "title is empty" in chair.send("/organizer/announcements", 400, title=" ", text="Kept")
    chair.send("/organizer/announcements", title="New\r\ndata", text="See *this*.")
    ada.post("/organizer/announcements", 403, title="Mine")
    for page in (visitor.get("/"), visitor.get("/site/news"), ada.get("/")):
        assert re.search(r"New data \d+ \w+ \d+ See this\.", words(page))
    chair.send("/organizer/announcements/1/remove")
    assert "No news yet" in words(visitor.get("/site/news"))
    logged = [(event.action, event.detail) for event in list_events(served.comp, ORGANIZER)]
    assert logged[-2:] == [("announced", "1: New data"), ("removed announcement", "1: New data")]


def test_the_kit_has_the_examples_and_the_organizers_files_but_no_guarded_data(
    served, visitor, ada, chair, monkeypatch
):
    comp, folder = served.comp, served.comp.folder / "kit"
    (folder / "tools").mkdir(parents=True)
    (folder / "tools" / "Übung 1.py").write_text("print()")
    (folder / "big.bin").write_bytes(bytes(200))
    (folder / ".env").write_text("SECRET")
    (folder / "settings").symlink_to(comp.folder / "competition.toml")
    for name in ("dev", "blind"):
        [gold] = comp.store.path(find_dataset(comp, name).digest).glob("*.jsonl")
        shutil.copyfile(gold, folder / f"{name}.jsonl")
    monkeypatch.setattr(kit, "LARGEST_ZIP", 100)

    names = zipfile.ZipFile(io.BytesIO(visitor.get("/site/kit.zip").content)).namelist()
    assert "starter-kit/examples/always-first/blindrun.toml" in names
    assert [name for name in names if "/examples/" not in name] == ["starter-kit/tools/Übung 1.py"]

    def offered():
        links = re.findall(r'href="(/site/kit/files/[^"]*)"', visitor.get("/site/kit").text)
        return [len(visitor.get(link).content) for link in links]

    assert offered() == [200, 7]
    for name in (".env", "settings", "dev.jsonl", "blind.jsonl"):
        assert visitor.get(f"/site/kit/files/{name}").status_code == 404
    assert "kit/blind.jsonl is left out: it is a copy" in chair.read("/organizer/site")
    served.configure("share_dev_data = false", "share_dev_data = true")
    assert offered() == [200, (folder / "dev.jsonl").stat().st_size, 7]

    example = visitor.get("/site/kit/examples/always-first.zip").content
    assert "Submitted guess@1" in words(submit(ada, content=example, command=""))


def test_the_kit_withholds_a_hidden_sets_imported_file_input_and_earlier_gold(served, tmp_path):
    comp, folder = served.comp, served.comp.folder / "kit"
    folder.mkdir()
    blind = find_dataset(comp, "blind")
    [given] = find_inputs(comp.db, version_id=blind.version_id)
    for name, digest in (("earlier", blind.digest), ("input", given.digest)):
        shutil.copyfile(next(comp.store.path(digest).glob("*.jsonl")), folder / name)
    corrected = tmp_path / "corrected.jsonl"
    corrected.write_text("".join(f"{one}  \n" for one in blind.source.read_text().splitlines()[1:]))
    update_dataset(comp, ORGANIZER, "blind", corrected)
    shutil.copyfile(corrected, folder / "imported")
    (folder / "notes").write_bytes(bytes(corrected.stat().st_size))
    assert kit.starter_kit(comp, ORGANIZER).withheld.keys() == {"earlier", "input", "imported"}
    corrected.unlink()
    assert "notes" in [file.name for file in kit.starter_kit(comp, ORGANIZER).files]


def test_the_folder_of_pages_may_itself_be_a_link(served, visitor, pages, tmp_path):
    pages.symlink_to(pages.rename(tmp_path / "checkout"))
    (pages / "out.md").symlink_to(tmp_path / "blind.jsonl")
    assert "Each item has a premise" in words(visitor.get("/site/pages/task"))
    assert [page.name for page in all_pages(served.comp) if page.fault] == ["out"]


def test_nobody_is_asked_to_accept_terms_that_were_saved_empty(served, pages):
    (pages / "terms.md").write_text("\ufeff\n")
    with pytest.raises(InputError, match=r"must mend terms\.md"):
        read_terms(served.comp)


def test_an_empty_file_is_not_announced(served, tmp_path):
    (file := tmp_path / "news.md").touch()
    done = blindrun("-C", served.comp.folder, "announce", "News", "--file", file, status=1)
    assert "news.md is empty" in done.stderr


def test_a_link_checker_is_answered_as_a_visitor_is(visitor):
    paths = ("/", "/site/boards", "/register", "/site/pages/none")
    assert [visitor.head(path).status_code for path in paths] == [200, 200, 200, 404]


def test_a_backup_holds_the_pages_and_the_kit_but_follows_no_link_out(served, pages, tmp_path):
    (pages / "images").mkdir()
    (pages / "images" / "logo.png").write_text("logo")
    (pages / "out.md").symlink_to(tmp_path / "blind.jsonl")
    (served.comp.folder / "kit").mkdir()
    (served.comp.folder / "kit" / "notes").write_text("notes")
    write_backup(served.comp, ORGANIZER, tmp_path / "backup.tar")
    restored = restore_backup(tmp_path / "backup.tar", tmp_path / "restored")
    assert all_pages(restored) == [page for page in all_pages(served.comp) if page.name != "out"]
    assert (restored.folder / "pages" / "images" / "logo.png").read_text() == "logo"
    assert (restored.folder / "kit" / "notes").read_text() == "notes"


@pytest.mark.parametrize("preset", ["conll16", "copal-id", "disrpt", "labels", "program"])
def test_every_preset_brings_pages_and_an_account_of_each_metric(tmp_path, preset):
    comp = create_competition(tmp_path / "new", preset)
    pages = all_pages(comp)
    assert (pages[0].name, pages[-1].name) == ("index", "terms.draft")
    assert not any(page.fault for page in pages)
    for account in board_accounts(comp, ORGANIZER).values():
        task = comp.config.task(account.board.task)
        assert set(task.about_metrics) == set(task.metrics)
        assert account.input == task.about_input != ""
        assert all(name in account.output for name in task.output_names[:1])


def test_a_task_that_says_nothing_of_itself_still_gets_an_account(served, monkeypatch):
    task = type(served.comp.config.task("copa"))
    for name in ("about_input", "about_output", "about_metrics"):
        monkeypatch.delattr(task, name)
    account = board_accounts(served.comp, ORGANIZER)[BOARD]
    assert "$inputDataset" in account.input
    assert "`$outputDir/output.json` or `$outputDir/choices.txt`" in account.output
    assert "`accuracy`" in account.metric
