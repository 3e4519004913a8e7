"""Registering, through the API, the pages and the command line."""

import re
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest

from blindrun.competition.audit import list_events
from blindrun.competition.mail import outbox
from blindrun.competition.maintenance.backups import restore_backup, write_backup
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.site.announcements import NewAnnouncement, announce
from blindrun.competition.teams import registration
from blindrun.competition.teams.look_alikes import looks
from blindrun.competition.teams.registration import Application
from blindrun.competition.teams.teams import replace_token
from blindrun.server.app import create_app
from blindrun.workers.mailer import send_due
from blindscore.problems import InputError
from support.command import blindrun, blindrun_json
from support.mail_server import SITE, link_in, mail_server
from support.page_reader import Reader, client_of, words
from support.served import ORGANIZER, set_up
from support.server import serving
from support.waiting import until

TERMS = "# Terms\n\nShare *no* data. <script>alert(1)</script>\n"
FORM = {"team": "Cy", "email": "cy@example.org", "affiliation": "Uni <C>", "accept_terms": True}


@pytest.fixture
def served(tmp_path):
    served = set_up(tmp_path)
    served.configure('registration = "closed"', 'registration = "approval"')
    (served.comp.folder / "pages").mkdir(exist_ok=True)
    (served.comp.folder / "pages/terms.md").write_text(TERMS)
    return served


@pytest.fixture
def app(served):
    return create_app(served.comp)


@pytest.fixture
def visitor(app):
    return client_of(app)


def add_settings(served, text):
    with (served.comp.folder / "competition.toml").open("a") as file:
        file.write(text)


def apply(client, status=201, headers=None, **fields):
    response = client.post("/api/v1/registrations", json=FORM | fields, headers=headers)
    assert response.status_code == status, response.text
    return response.json()


def get(client, path, token):
    return client.get(f"/api/v1/{path}", headers={"authorization": f"Bearer {token}"})


def test_registration_is_closed_until_the_organizer_opens_it(tmp_path):
    visitor = client_of(create_app(set_up(tmp_path).comp))
    assert apply(visitor, 409) == {"error": "registration is closed"}
    assert visitor.post("/register", data=FORM).status_code == 409
    assert "Registration is closed" in words(visitor.get("/register"))
    assert "/register" not in visitor.get("/sign-in").text


def test_the_secret_shows_the_request_then_its_token_and_ends_with_that(served, visitor, tmp_path):
    comp, answer = served.comp, apply(visitor)
    secret = answer["secret"]
    assert (answer["state"], answer["token"]) == ("waiting", None)
    assert answer["link"] == f"http://pages.test/registration/link#{secret}"
    assert get(visitor, "registration", secret).json()["state"] == "waiting"
    for path, token in (("me", secret), ("registration", served.tokens["organizer"])):
        assert get(visitor, path, token).status_code == 401

    handed = registration.approve_with_token(comp, ORGANIZER, "CY")
    token = get(visitor, "registration", secret).json()["token"]
    for one in (token, handed.token):
        [team] = get(visitor, "teams", one).json()
        assert (team["name"], team["contact"], team["affiliation"]) == tuple(FORM.values())[:3]
    write_backup(comp, ORGANIZER, tmp_path / "backup.tar")
    assert not any(
        one.encode() in (tmp_path / "backup.tar").read_bytes() for one in (secret, token)
    )
    restored = restore_backup(tmp_path / "backup.tar", tmp_path / "restored")
    assert registration.terms_accepted_by(restored, ORGANIZER, "cy").text == TERMS

    replace_token(comp, ORGANIZER, "cy")
    assert get(visitor, "registration", secret).json()["token"] is None
    assert get(visitor, "me", token).status_code == 401


def test_open_registration_gives_the_token_at_once(served, visitor):
    served.configure('registration = "approval"', 'registration = "open"')
    answer = apply(visitor)
    assert (answer["state"], get(visitor, "me", answer["token"]).json()["name"]) == (
        "approved",
        "Cy",
    )


def test_the_terms_that_were_read_are_the_terms_on_record(served, visitor):
    comp, page = served.comp, visitor.get("/register?accept_terms=yes")
    assert "Share no data. <script>alert(1)</script>" in words(page)
    assert "<script>alert" not in page.text
    assert "checked" not in page.text
    [read] = re.findall(r'name="terms" value="(\w+)"', page.text)
    assert (
        read == sha256(TERMS.encode()).hexdigest() == visitor.get("/api/v1/terms").json()["digest"]
    )
    for accepted in (False, None):
        assert "must accept" in apply(visitor, 400, accept_terms=accepted)["error"]
    apply(visitor, terms=read)

    (comp.folder / "pages/terms.md").write_text("Share all data.")
    form = FORM | {"team": "Di", "accept_terms": "yes", "terms": read}
    page = visitor.post("/register", data=form)
    assert (page.status_code, "checked" in page.text, 'value="Di"' in page.text) == (
        409,
        False,
        True,
    )
    assert re.search("The terms have changed.*Share all data", words(page))
    [form["terms"]] = re.findall(r'name="terms" value="(\w+)"', page.text)
    assert "Your request is waiting" in words(visitor.post("/register", data=form))

    texts = [registration.terms_accepted_by(comp, ORGANIZER, name).text for name in ("Cy", "Di")]
    assert texts == [TERMS, "Share all data."]
    assert f"Cy, accepting the terms {read}" in [one.detail for one in list_events(comp, ORGANIZER)]
    comp.db.change("UPDATE terms SET text = 'Nothing.' WHERE digest = ?", read)
    assert verify(comp, ORGANIZER).faults == [
        f"the stored terms {read[:12]} are not the text that was accepted"
    ]


def test_bad_fields_and_taken_names_are_refused_but_a_known_address_is_not(served, visitor):
    apply(visitor)
    for status, fields, message in [
        (400, {"team": " "}, "needs a name"),
        (400, {"team": "x" * 65}, "at most 64"),
        (400, {"team": "\u3164"}, "a letter or a digit"),
        (400, {"team": "a\u202eb"}, "printable"),
        (400, {"email": "cy"}, "one mail address"),
        (400, {"email": "cy@example.org\r\nBcc: eve@example.org"}, "one mail address"),
        (400, {"affiliation": "x" * 201}, "at most 200"),
        (400, {"affiliation": "\x00"}, "control character"),
        (400, {"accept_terms": "no"}, "accept_terms"),
        (400, {"role": "organizer"}, "unknown field"),
        (409, {"team": "cy"}, "is taken"),
        (409, {"team": "\u0430d\u0430"}, "looks like"),
        (409, {"team": "Organizers"}, "is taken"),
    ]:
        assert message in apply(visitor, status, **fields)["error"]
    known, new = apply(visitor, team="Di"), apply(visitor, team="Ed", email="ed@example.org")
    assert {key for key in known if known[key] != new[key]} - {"created"} == {
        "team",
        "email",
        "link",
        "secret",
    }
    assert len(registration.list_registrations(served.comp, ORGANIZER)) == 3


def test_which_names_look_alike():
    alike = [
        ("Alpha", "AIpha"),
        ("ALPHA", "\u0391LPH\u0410"),
        ("Team 10", "team-lO"),
        ("modern", "rnodern"),
        ("Müller", "Muller"),
        ("ＵＴＤ", "utd\ufe0f"),
        ("北口", "北ロ"),
    ]
    apart = [("Team 1", "Team 2"), ("北大", "北工"), ("Ida", "Ada"), ("कम", "काम"), ("UTD", "UTD2")]
    assert [pair for pair in alike + apart if looks(pair[0]) & looks(pair[1])] == alike


def test_a_rush_gets_no_name_twice_and_no_more_places_than_there_are(served):
    add_settings(served, "\n[registration]\nwaiting = 3\nper_hour = 4\n")
    comp = served.comp

    def attempt(name):
        try:
            return registration.register(comp, Application(**FORM | {"team": name})) and "in"
        except InputError as error:
            return str(error)

    assert comp.config.registration.waiting == 3
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(attempt, ["Cy"] * 8)).count("in") == 1
        answers = list(pool.map(attempt, [f"Team {letter}" for letter in "ABCDEFGH"]))
    assert (answers.count("in"), sum("are waiting" in one for one in answers)) == (2, 6)
    for one in registration.list_registrations(comp, ORGANIZER):
        registration.reject(comp, ORGANIZER, one.id)
    assert attempt("Cy") == "in"
    assert "in the last hour" in attempt("Di")


def test_the_organizer_decides_on_the_page_and_a_stale_page_decides_nothing(served, app, visitor):
    chair, ada = Reader(app, served.tokens["organizer"]), Reader(app, served.tokens["ada"])
    first = apply(visitor, team="<b>Cy</b>")
    assert "<b>Cy</b> Uni <C> cy@example.org" in chair.read("/organizer/registrations")
    assert "approval: 1 registration." in chair.read("/organizer")
    ada.post("/organizer/registrations/1/approve", 403)
    chair.send("/organizer/registrations/1/reject", reason="Use <i>your</i> own address.")
    page = words(visitor.post("/registration/link", data={"link": first["link"]}))
    assert re.search("declined.*Use <i>your</i> own address", page)

    second = apply(visitor, team="<b>Cy</b>")
    assert "not waiting any more" in chair.send("/organizer/registrations/1/approve", 409)
    chair.send("/organizer/registrations/2/approve")
    assert "br_" not in words(visitor.get("/registration"))
    assert "br_" in words(visitor.post("/registration/link", data={"link": second["secret"]}))
    visitor.post("/sign-out")
    assert visitor.get("/registration").url.path == "/registration/link"

    chair.send("/organizer/teams/3/edit", name="Cy", contact="", affiliation="C")
    assert get(visitor, "registration", second["secret"]).json()["team"] == "Cy"
    assert "Removed Cy" in chair.send("/organizer/teams/3/remove")
    assert visitor.post("/registration/link", data={"link": second["link"]}).status_code == 401
    assert "Only the organizer" in ada.send("/team/token", 403)


def test_a_served_competition_limits_each_client_mails_in_the_background_and_obeys_commands(served):
    folder = served.comp.folder
    with mail_server() as inbox, serving(folder, "--jobs", 0) as server, server.client() as client:
        add_settings(served, inbox.toml(organizer="chair@example.org"))
        add_settings(served, "[registration]\nper_client = 2\n")
        inbox.open.clear()

        def behind_proxy(address, status, team):
            return apply(
                client, status, {"x-forwarded-for": address, "host": "evil.test"}, team=team
            )

        first = behind_proxy("2001:db8::1", 201, "Cy")
        assert inbox.held.wait(60)
        behind_proxy("2001:db8::1", 400, "")
        behind_proxy("2001:db8::2", 409, "Cy")
        assert "try again in 60 minutes" in behind_proxy("2001:db8::3", 429, "Di")["error"]
        behind_proxy("2001:db8:0:1::1", 201, "Di")
        assert first["link"].startswith(f"{SITE}/")

        assert blindrun_json("-C", folder, "team", "approve", "cy").keys() == {"name", "token"}
        remote = server.env(served.tokens["organizer"])
        assert [one["team"] for one in blindrun_json("team", "requests", env=remote)] == ["Di"]
        blindrun("team", "reject", "Di", "--reason", "Twice.", env=remote)
        inbox.open.set()
        until(lambda: len(inbox.envelopes) == 3)
        mails = {mail["subject"]: mail for mail in inbox.take()}
        assert {subject: mail["to"] for subject, mail in mails.items()} == {
            "[Trial] A registration is waiting": "chair@example.org",
            "[Trial] Cy is registered": "cy@example.org",
            "[Trial] The request of Di was declined": "cy@example.org",
        }

        answers = [
            client.post("/sign-in/mail", data={"email": address}, headers={"host": "evil.test"})
            for address in ("nobody@example.org", "CY@example.org")
        ]
        assert (
            len({(one.status_code, one.text, one.headers["set-cookie"][:150]) for one in answers})
            == 1
        )
        until(lambda: inbox.envelopes)
        path, secret = link_in(*inbox.take())
        assert client.get(f"{path}#{secret}").status_code == 200
        for status in (303, 401):
            with server.client() as browser:
                assert browser.post(path, data={"link": secret}).status_code == status
                assert browser.get("/team").status_code == (200 if status == 303 else 303)
        asked = [client.post("/sign-in/mail", data={"email": "x@example.org"}) for _ in range(19)]
        assert [one.status_code for one in asked] == [303] * 18 + [429]
    assert not any(one in server.log for one in (secret, first["secret"]))


def test_the_organizer_is_shown_the_mail_that_is_stuck(served, app):
    with mail_server() as inbox:
        add_settings(served, inbox.toml())
        inbox.refusals = {"ada@example.org": "550 no <such> user"}
        chair = Reader(app, served.tokens["organizer"])
        chair.send("/organizer/teams/1/edit", contact="ada@example.org")
        assert "no mail address" in chair.send("/organizer/teams/2/edit", 400, contact="bo@example")
        assert "and so no mail: bo." in chair.read("/organizer/mail")
        chair.send("/organizer/teams/2/edit", contact="bo@example.org")
        announce(served.comp, ORGANIZER, NewAnnouncement(title="New <data>"))
        assert send_due(served.comp) == 1
    [mail] = inbox.take()
    assert (mail["to"], mail["subject"]) == ("bo@example.org", "[Trial] New <data>")
    assert "1 mail could not be sent yet" in chair.read("/organizer")
    assert re.search(
        "New <data>.*ada@example.org.*550 no <such> user", chair.read("/organizer/mail")
    )
    served.comp.db.change("UPDATE outbox SET not_before = not_before + 3600")
    chair.send("/organizer/mail/retry")
    [stuck] = outbox.due_mail(served.comp, 1)
    assert "No mail is waiting" in chair.send(f"/organizer/mail/{stuck.id}/discard")
