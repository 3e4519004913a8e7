"""nginx with TLS on loopback, set up as the organizers' guide says."""

import random
import re
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from support.machine import PROJECT
from support.waiting import until

_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    {site}
    server {{
        listen {address}:{plain}; listen {address}:{secure} ssl; root files;
        ssl_certificate fullchain.pem; ssl_certificate_key privkey.pem;
    }}
}}
"""


class Nginx(NamedTuple):
    """`url` leads to the server. `http` and `https` serve the folder `files`, as a mirror."""

    url: str
    address: str
    certificate: Path
    files: Path
    http: str
    https: str


@contextmanager
def nginx_before(server, folder):
    address = ".".join(map(str, [127, 77, *random.sample(range(2, 255), 2)]))
    front, plain, secure = _free_ports(address, 3)
    (folder / "files").mkdir(parents=True)
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    certify += f" -addext subjectAltName=IP:{address} -keyout privkey.pem -out fullchain.pem"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    [site] = re.findall(
        r"(?s)```nginx\n(.*?)```", (PROJECT / "docs/organizers/server.md").read_text()
    )
    site = site.replace("listen 443", f"listen {address}:{front}").replace("/etc/ssl/task/", "")
    assert "http://127.0.0.1:8000" in site
    site = site.replace("http://127.0.0.1:8000", server.url)
    config = _CONFIG.format(site=site, address=address, plain=plain, secure=secure)
    (folder / "nginx.conf").write_text(config)
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf"]) as process:
        try:
            until(lambda: (folder / "nginx.pid").exists() or process.poll())
            assert process.poll() is None
            yield Nginx(
                f"https://{address}:{front}",
                address,
                folder / "fullchain.pem",
                folder / "files",
                f"http://{address}:{plain}",
                f"https://{address}:{secure}",
            )
        finally:
            process.kill()


def _free_ports(address, count):
    listeners = [socket.create_server((address, 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in listeners]
    for one in listeners:
        one.close()
    return ports
