"""Reaching a mail server, and what a message looks like."""

from email import message_from_bytes, policy

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from blindrun.competition.config.mail import PASSWORD_VARIABLE, MailSettings, addresses_in
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.mail.smtp import NotSent, compose
from blindrun.workers.mailer import send_test
from blindscore.problems import InputError
from support.mail_server import PASSWORD, SITE, USER, Inbox, certificate_in, mail_server


@pytest.fixture
def configured(tmp_path):
    file = create_competition(tmp_path / "comp", "copa").folder / "competition.toml"
    plain = file.read_text()

    def configured(inbox, **settings):
        file.write_text(plain + inbox.toml(**settings))
        return Competition(file.parent)

    return configured


@pytest.mark.needs("openssl")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_mail_goes_only_to_a_server_that_proves_its_name(
    configured, tmp_path, monkeypatch, security
):
    certificate, context = certificate_in(tmp_path)
    with mail_server(security, context) as inbox:
        account = {"security": security, "username": USER}

        def refused(reason, **settings):
            with pytest.raises(NotSent, match=reason):
                send_test(configured(inbox, **account, **settings), "ada@example.org")

        monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)
        refused("there is no password")
        monkeypatch.setenv(PASSWORD_VARIABLE, "wrong")
        refused("certificate verify failed.*SSL_CERT_FILE")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        refused("not valid for 'localhost'", host="localhost")
        refused("cannot log in .* 535")
        refused("cannot read mail.password_file", password_file="../password")
        assert inbox.take() == []

        (tmp_path / "password").write_text(f"\ufeff{PASSWORD}\r\n")
        send_test(configured(inbox, **account, password_file="../password"), "ada@example.org")
        [message] = inbox.take()
    assert message["from"] == "The chairs <task@example.org>"
    assert SITE in message.get_content()


@pytest.mark.parametrize(
    ("security", "fault"), [("starttls", "no secure connection"), ("tls", "cannot reach")]
)
def test_a_server_that_does_not_offer_tls_gets_nothing(configured, security, fault):
    with mail_server() as inbox, pytest.raises(NotSent, match=f"{fault}.*security under"):
        send_test(configured(inbox, security=security), "ada@example.org")
    assert inbox.take() == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"password": PASSWORD}, "password_file"),
        ({"host": "smtp.example.org", "username": USER}, "unencrypted"),
        ({"host": "smtp.example.org:587"}, "mail.host"),
        ({"url": "task.example.org"}, "mail.url"),
        ({"sender": "the chairs"}, "mail.sender"),
    ],
)
def test_settings_that_cannot_work_or_would_give_the_password_away_are_refused(
    configured, settings, message
):
    with pytest.raises(InputError, match=message) as refusal:
        configured(Inbox(), **{"port": 25, **settings})
    assert PASSWORD not in str(refusal.value)


@given(st.text(st.characters(exclude_categories=["Cs"]), max_size=200))
@example("=?utf-8?q?x=0D=0ABcc:_eve@example.org?=")
@example("x\r\nBcc: eve@example.org\r\n\r\nbody")
@example("北大" * 32)
@example("W" * 200)
def test_a_name_stays_text_in_the_subject(name):
    settings = MailSettings(host="mail", sender="task@example.org", url=SITE)
    subject = f"[Task] Sign in as {name}"
    raw = compose(settings, "ada@example.org", subject, "Hi", "1").as_bytes()
    read = message_from_bytes(raw, policy=policy.SMTP)
    assert raw.isascii()
    assert read["subject"] == " ".join(subject.split())
    assert (read["bcc"], read.get_content()) == (None, "Hi\r\n")


@pytest.mark.parametrize(
    ("contact", "addresses"),
    [
        ("Ada <ada@Example.ORG>; bo+x@example.org.", ["ada@example.org", "bo+x@example.org"]),
        ("mailto:o'neil@example.org, O'Neil@example.org", ["O'Neil@example.org"]),
        ("li@例子.example", ["li@xn--fsqu00a.example"]),
        ("jörg@example.org", []),
        ("=?utf-8?q?eve?=@example.org", []),
        ("a@b@example.org, ada@localhost, ada@[127.0.0.1], room 12", []),
    ],
)
def test_only_whole_plain_addresses_are_taken_from_a_contact(contact, addresses):
    assert addresses_in(contact) == addresses
