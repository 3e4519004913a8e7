import base64
import json
import subprocess
import sys

import pytest
import redis as redis_client

from blindrun.competition.data.resources import add_resource
from blindrun.competition.runs.files import read_log
from blindrun.competition.runs.views import show_run
from blindrun.competition.runs.workers import add_worker, remove_worker
from blindrun.workers.broker import Broker, BrokerDown
from blindscore import __version__
from support.cluster import PASSWORD, running_cluster, running_redis
from support.command import blindrun, blindrun_json
from support.contest import COPY_ANSWERS, ORGANIZER
from support.images import built_base
from support.ssh_host import new_key
from support.vms import PROGRAMS, SETTINGS
from support.waiting import until

pytestmark = pytest.mark.needs("redis-server")


@pytest.fixture
def cluster(contest):
    with running_cluster(contest) as cluster:
        yield cluster


@pytest.fixture
def short_lease(contest):
    """Only where it must lapse or be outlasted: a busy machine can miss a few heartbeats."""
    contest.configure("server", lease=6)


def shown(contest, run_id):
    return show_run(contest.comp, ORGANIZER, run_id)


def ended(contest, run_id):
    until(lambda: not contest.unfinished([run_id]))
    return shown(contest, run_id)


def start_sleeper(contest):
    contest.submit("a", command="echo started; sleep 300")
    [run_id] = contest.queue("blind")
    until(lambda: read_log(contest.comp, ORGANIZER, run_id) == b"started\n")
    return run_id


def holding(worker, text):
    return [p for p in worker.folder.rglob("*") if p.is_file() and text in p.read_bytes()]


@pytest.mark.usefixtures("short_lease")
def test_a_local_run_waits_for_a_worker_which_keeps_the_system_but_no_input(contest, cluster):
    [worker] = cluster.workers("w")
    add_resource(contest.comp, ORGANIZER, "brown", contest.system(1), language="en")
    contest.submit("a", command=f"ls $resources; sleep 8; {COPY_ANSWERS}")
    [run] = blindrun_json("-C", contest.folder, "run", "--dataset", "blind")
    assert run["score"] == 20 / (10 + len(contest.gold()))
    # It outlasted its lease and the time in which a message must be answered, and still ran once.
    assert [attempt.worker for attempt in shown(contest, run["id"]).attempts] == ["w"]
    assert read_log(contest.comp, ORGANIZER, run["id"]) == b"brown\n"
    until(lambda: not list(worker.folder.glob("*/inputs/*")))
    assert holding(worker, b"TokenList")
    assert not holding(worker, b"PartOfSpeech")
    [listed] = blindrun_json("-C", contest.folder, "worker", "list")
    assert (listed["health"], list(listed["offer"]["backends"])) == ("idle", ["sandbox"])


def test_cancel_stops_the_system_on_its_worker(contest, cluster):
    [worker] = cluster.workers("w")
    run_id = start_sleeper(contest)
    assert worker.view().runs == [run_id]
    assert until(lambda: holding(worker, b"PartOfSpeech") and worker.sleepers())
    assert blindrun_json("-C", contest.folder, "cancel", run_id)["state"] == "cancelled"
    assert not worker.sleepers()


def test_a_worker_that_is_stopped_hands_its_run_back_at_no_cost(contest, cluster):
    [worker] = cluster.workers("w")
    run_id = start_sleeper(contest)
    assert worker.stop() == 0
    run = shown(contest, run_id)
    assert (run.state, [a.ending for a in run.attempts]) == ("queued", ["interrupted"])
    assert worker.view().health == "stopped"
    assert not holding(worker, b"PartOfSpeech")


@pytest.mark.usefixtures("short_lease")
def test_a_worker_that_cannot_renew_its_lease_stops_the_system(contest, cluster):
    [worker] = cluster.workers("w")
    start_sleeper(contest)
    until(lambda: worker.sleepers())
    cluster.server.kill()
    until(lambda: not worker.sleepers() and not list(worker.folder.glob("*/inputs/*")))


def test_a_revoked_worker_stops(contest, cluster):
    [worker] = cluster.workers("w")
    start_sleeper(contest)
    remove_worker(contest.comp, ORGANIZER, "w")
    assert worker.wait() == 1
    assert "revoked" in worker.log.read_text()
    assert not holding(worker, b"PartOfSpeech")


def test_a_run_that_fits_nowhere_says_so_until_a_worker_fits(contest, cluster):
    cluster.workers("small")
    contest.submit("a")
    [run_id] = contest.queue("dev", memory_limit=20 * 1024**3)
    until(lambda: shown(contest, run_id).blocked)
    assert "20 GB of memory" in blindrun("-C", contest.folder, "runs").stdout
    cluster.workers("large", options=["--memory", "20G"])
    assert [attempt.worker for attempt in ended(contest, run_id).attempts] == ["large"]


def test_a_system_that_arrives_damaged_is_not_run(contest, cluster):
    [worker] = cluster.workers("w")
    digest = contest.submit("a").system.digest
    # The server checks its store as it sends the message, so the damage must come after that.
    with (
        redis_client.from_url(cluster.url, socket_timeout=60) as broker,
        broker.monitor() as commands,
    ):
        worker.process.suspend()
        [run_id] = contest.queue("dev")
        until(lambda: commands.next_command()["command"].startswith("LPUSH"))
    stored = contest.comp.store.path(digest) / "answers.json"
    stored.unlink()
    stored.write_text("")
    worker.process.resume()
    until(lambda: shown(contest, run_id).blocked and shown(contest, run_id).attempts)
    [attempt] = shown(contest, run_id).attempts
    assert attempt.ending == "fault"
    assert "another digest" in attempt.outcome.detail


def test_a_broken_worker_does_not_fail_the_queue_while_a_sound_one_is_busy(contest, cluster):
    broken, _ = cluster.workers("broken", "sound")
    (broken.folder / "blindrun-worker" / "inputs").write_text("not a folder")
    for number in range(4):
        contest.submit(f"t{number}", command=f"sleep 1.5; {COPY_ANSWERS}")
    runs = [ended(contest, run_id) for run_id in contest.queue("dev")]
    assert [run.verdict for run in runs] == ["ok"] * 4
    tried = [[attempt.worker for attempt in run.attempts] for run in runs]
    assert ["broken", "sound"] in tried
    assert max(map(len, tried)) == 2


def test_an_image_travels_to_a_worker(contest, cluster, docker_engine):
    base = built_base(docker_engine)
    cluster.workers("w", options=["--backend", "docker"])
    contest.team("a")
    submit = ["submit", "sys", "--team", "a", "--board", "en-main-open", "--image", base]
    blindrun("-C", contest.folder, *submit, "--command", ': > "$outputDir/output.json"')
    run = ended(contest, *contest.queue("blind"))
    assert (run.verdict, run.backend, run.attempts[0].worker) == ("ok", "docker", "w")


@pytest.mark.needs(*PROGRAMS)
def test_a_teams_vm_disk_travels_to_a_worker(contest):
    def organizer(*arguments):
        blindrun("-C", contest.folder, *arguments)

    blindrun("image", "build", "vm")
    contest.configure("backends.vm", **SETTINGS)
    contest.configure("limits", memory="512 MB", cpus=1)
    contest.team("a")
    key, settings = new_key(contest.root / "key"), contest.root / "worker.toml"
    settings.write_text('[backends.vm]\naccelerator = "tcg"\n')
    organizer("vm", "create", "box", "--team", "a", "--key", key.with_suffix(".pub"))
    entry = ["--board", "en-main-open", "--command", ': > "$outputDir/output.json"']
    organizer("submit", "sys", "--team", "a", "--vm", "box", *entry)
    with running_cluster(contest) as cluster:
        cluster.workers("w", options=["--backend", "vm", "--settings", settings])
        organizer("run", "--dataset", "blind")
    run = shown(contest, 1)
    assert (run.verdict, run.backend, run.attempts[0].worker) == ("ok", "vm", "w")


def test_a_message_holds_only_the_runs_id(tmp_path):
    with running_redis(tmp_path) as redis, redis_client.from_url(redis.url) as client:
        Broker(redis.url).send("queue", 41)
        [message] = map(json.loads, client.lrange("queue", 0, -1))
    assert message["content-type"] == "application/json"
    assert json.loads(base64.b64decode(message["body"]))[:2] == [[41], {}]


@pytest.mark.needs("openssl")
def test_redis_works_over_tls_and_an_unknown_certificate_is_refused(contest):
    tls = contest.root / "certificate.pem", contest.root / "key.pem"
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"),
            *("-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"),
            *("-out", tls[0], "-keyout", tls[1]),
        ],
        check=True,
        capture_output=True,
    )
    with running_cluster(contest, tls) as cluster:
        cluster.workers("w")
        contest.submit("a")
        assert ended(contest, *contest.queue("dev")).verdict == "ok"
        with pytest.raises(BrokerDown, match="certificate") as raised:
            Broker(cluster.redis.url).check()
        assert PASSWORD not in str(raised.value)


def test_without_celery_only_a_broker_is_refused(contest):
    hidden = "import sys; sys.modules['celery'] = None; from blindrun.cli.main import main; main()"
    command = [sys.executable, "-c", hidden, "-C", contest.folder]
    contest.submit("a")
    subprocess.run([*command, "run", "--dataset", "dev"], check=True, capture_output=True)
    serve = ["serve", "--port", "0", "--broker", "redis+socket:///nowhere"]
    done = subprocess.run([*command, *serve], capture_output=True, text=True)
    assert (done.returncode, "blindrun[celery]" in done.stderr) == (1, True)


def test_a_worker_that_names_no_protocol_is_refused(contest, cluster):
    offer = {"backends": {}, "jobs": 1, "memory": 1, "cpus": 1, "gpus": 0}
    with cluster.server.client(add_worker(contest.comp, ORGANIZER, "old").token) as client:
        message = {"version": __version__, "offer": offer}
        answer = client.post("/api/v1/worker/check-in", json=message)
    assert "speaks protocol 1, but the server 2" in answer.json()["error"]
