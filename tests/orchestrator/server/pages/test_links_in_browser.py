"""The links that hold a secret, in Chromium."""

import pytest

from blindrun.competition.teams.registration import approve
from support.browser import chromium
from support.browsing import Person
from support.mail_server import link_in, mail_server
from support.served import ORGANIZER, set_up
from support.server import serving
from support.waiting import until

pytestmark = pytest.mark.needs("chromium")


def test_a_secret_reaches_the_server_only_in_a_form_with_or_without_scripts(tmp_path):
    served = set_up(tmp_path)
    with mail_server() as inbox, chromium() as browser:
        served.configure('registration = "closed"', 'registration = "approval"')
        served.configure("\n[limits]\n", f"{inbox.toml()}\n[limits]\n")
        with serving(served.comp.folder, "--jobs", 0) as server:
            first, second, sent = Person(browser, server.url), Person(browser, server.url), []
            second.page.on("request", lambda one: sent.append(f"{one.url} {one.headers}"))
            first.visit("/register")
            first.type("Team name", "<b>Cy")
            first.type("Email", "cy@example.org")
            first.press("Register")
            secret = first.page.locator("#link").inner_text().partition("#")[2]

            second.visit(f"/registration/link#{secret}")
            assert secret not in second.page.url
            second.press("Show my request")
            second.sees("Your request is waiting")
            approve(served.comp, ORGANIZER, "<b>Cy")
            until(lambda: inbox.envelopes)
            path, once = link_in(*inbox.take())
            second.visit(f"{path}#{once}")
            second.press("Sign in")
            second.visit("/sign-in/mail")
            assert not [one for one in sent if secret in one or once in one]

            plain = Person(browser, server.url, java_script_enabled=False)
            plain.page.goto(f"/registration/link#{secret}")
            plain.page.get_by_label("Your link").fill(plain.page.url)
            plain.page.get_by_role("button", name="Show my request").click()
            old = plain.page.locator("#token").inner_text()

            second.go("Team")
            second.press_and_stay(second.page.get_by_text("Replace it…"))
            second.press("Replace token")
            assert second.page.locator("#token").inner_text() not in (old, "")
            second.press("Sign out")
            second.sees("Sign in")
            first.visit("/registration")
            first.sees("has been revoked or replaced")
