"""A real mail server on loopback, and the settings that lead to it."""

import asyncio
import json
import re
import ssl
import subprocess
from contextlib import contextmanager
from email import message_from_bytes, policy
from threading import Event, Thread

from aiosmtpd.smtp import SMTP, AuthResult

SITE = "https://task.example.org"
USER, PASSWORD = "task", "Zq7 the password"


class Inbox:
    """`refusals` has the reply to some recipients. No mail is taken while `open` is clear."""

    def __init__(self):
        self.port, self.envelopes, self.refusals, self.open = 0, [], {}, Event()
        self.open.set()
        self.held = Event()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        while not self.open.is_set():
            self.held.set()
            await asyncio.sleep(0.02)
        self.envelopes.append(envelope)
        return "250 OK"

    def take(self):
        """The messages since the last call. Each went to just the address in its header."""
        taken, self.envelopes = self.envelopes, []
        messages = [message_from_bytes(one.content, policy=policy.SMTP) for one in taken]
        assert [one.rcpt_tos for one in taken] == [[one["to"]] for one in messages]
        return messages

    def settings(self, **more):
        keys = {"host": "127.0.0.1", "port": self.port, "security": "none", "url": SITE}
        return keys | {"sender": "The chairs <task@example.org>"} | more

    def toml(self, **more):
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in self.settings(**more).items())
        return "\n[mail]\n" + "".join(lines)


def link_in(message):
    """The path and the secret of its sign-in link."""
    return re.search(rf"{SITE}(/\S+)#(\S+)", message.get_content()).groups()


def certificate_in(folder):
    """A self-signed one for 127.0.0.1, and a server's context that shows it."""
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    certify += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder / "certificate.pem", folder / "key.pem")
    return folder / "certificate.pem", context


@contextmanager
def mail_server(security="none", context=None, port=0):
    """With TLS of either kind, it wants USER and PASSWORD."""
    inbox, loop = Inbox(), asyncio.new_event_loop()

    def check(server, session, envelope, mechanism, given):
        right = (given.login, given.password) == (USER.encode(), PASSWORD.encode())
        return AuthResult(success=right, handled=False)

    options = {
        "none": {},
        "starttls": {"tls_context": context, "require_starttls": True, "auth_required": True},
        "tls": {"auth_require_tls": False},
    }[security]
    listener = loop.run_until_complete(
        loop.create_server(
            lambda: SMTP(inbox, hostname="test", authenticator=check, loop=loop, **options),
            *("127.0.0.1", port),
            ssl=context if security == "tls" else None,
        )
    )
    inbox.port = listener.sockets[0].getsockname()[1]
    thread = Thread(target=loop.run_forever)
    thread.start()
    try:
        yield inbox
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        listener.close()
        for task in asyncio.all_tasks(loop):
            task.cancel()
        loop.run_until_complete(asyncio.sleep(0))
        loop.close()
