import errno
import json
import time
from types import SimpleNamespace

import pytest
from msgspec import to_builtins

from blindrun.backends.interface import Mount, Outcome
from blindrun.competition.access import Forbidden, NotFound
from blindrun.competition.runs import leases, queue
from blindrun.competition.runs.backend_checks import admit
from blindrun.competition.runs.views import show_run
from blindrun.competition.runs.workers import add_worker
from blindrun.competition.teams.tokens import authenticate
from blindrun.jobs.messages import CheckIn, HandIn, Offer, OfferedBackend
from blindrun.storage.archives import stream_tree
from blindrun.storage.folders import tree_digest
from blindrun.storage.scratch import holding
from blindrun.workers import dispatcher
from blindrun.workers.cache import Cache
from blindscore import InputError, __version__
from support.contest import ORGANIZER

CRASHED = HandIn("finished", Outcome(verdict="crashed"))


@pytest.fixture
def comp(contest):
    contest.submit("a")
    contest.submit("b")
    with holding(contest.comp.dispatcher_lock):
        yield contest.comp


def worker(comp, name, backend="sandbox", isolating=True, environments=False, **offer):
    actor = authenticate(comp, add_worker(comp, ORGANIZER, name).token)
    offered = OfferedBackend(
        kinds=("folder",),
        hides_host=isolating,
        takes_hidden=isolating,
        takes_environments=environments,
    )
    offer = {
        "backends": {backend: offered},
        "jobs": 2,
        "memory": 2**40,
        "cpus": 2,
        "gpus": 0,
        **offer,
    }
    leases.check_in(comp, actor, CheckIn(version=__version__, offer=Offer(**offer)))
    return actor


def lapse(comp, listening_since=0.0):
    comp.db.change("UPDATE attempts SET heartbeat = heartbeat - 1000 WHERE ended IS NULL")
    leases.expire_leases(comp, listening_since)


def test_a_worker_reaches_only_the_job_that_it_holds_and_no_gold(contest, comp):
    first, second = contest.queue("blind")
    one, other = worker(comp, "one"), worker(comp, "other")
    mine, theirs = leases.claim_run(comp, one, first), leases.claim_run(comp, other, second)
    assert leases.claim_run(comp, other, first) is None
    given = leases.part_of_job(comp, one, mine.job_id, "input")
    assert (given / "parses.json").exists()
    assert not (given / "relations.json").exists()
    with pytest.raises(NotFound):
        leases.part_of_job(comp, one, theirs.job_id, "system")
    with pytest.raises(Forbidden):
        show_run(comp, one, first)
    with pytest.raises(Forbidden):
        leases.claim_run(comp, contest.team("a"), first)
    leases.hand_in(comp, one, mine.job_id, CRASHED)
    with pytest.raises(NotFound):
        leases.part_of_job(comp, one, mine.job_id, "input")


@pytest.mark.parametrize(
    "offer",
    [{"memory": 2**30}, {"cpus": 1}, {"backend": "docker"}, {"isolating": False}, {"jobs": 0}],
)
def test_a_run_goes_only_where_it_fits(contest, comp, offer):
    run_id, _ = contest.queue("dev")
    assert leases.claim_run(comp, worker(comp, "unfit", **offer), run_id) is None
    assert leases.claim_run(comp, worker(comp, "fit"), run_id)


def test_a_system_with_an_environment_goes_only_to_a_backend_that_takes_one(contest, comp):
    mounts = (Mount(name="env", digest="a" * 64),)
    comp.db.change("UPDATE systems SET mounts = ?", json.dumps(to_builtins(mounts)))
    run_id, _ = contest.queue("dev")
    assert leases.claim_run(comp, worker(comp, "unfit"), run_id) is None
    job = leases.claim_run(comp, worker(comp, "fit", environments=True), run_id)
    assert job.mounts == mounts
    options = {"hidden": False, "allow_unisolated": True, "mounts": mounts}
    assert admit(comp, "sandbox", "folder", job.system, **options)
    with pytest.raises(InputError, match="cannot give a system its environment"):
        admit(comp, "process", "folder", job.system, **options)


def test_gpus_and_memory_are_not_promised_twice(contest, comp):
    contest.configure("limits", gpus=1)
    first, second = contest.queue("dev")
    assert leases.claim_run(comp, worker(comp, "none"), first) is None
    one_gpu = worker(comp, "one", gpus=1)
    assert leases.claim_run(comp, one_gpu, first)
    assert leases.claim_run(comp, one_gpu, second) is None


def test_a_late_result_from_a_superseded_attempt_is_ignored(contest, comp):
    run_id, _ = contest.queue("dev")
    slow, fast = worker(comp, "slow"), worker(comp, "fast")
    lost = leases.claim_run(comp, slow, run_id)
    lapse(comp)
    again = leases.claim_run(comp, fast, run_id)
    with pytest.raises(NotFound):
        leases.hand_in(comp, slow, lost.job_id, CRASHED)
    leases.hand_in(comp, fast, again.job_id, HandIn("finished", Outcome(verdict="no_output")))
    assert show_run(comp, ORGANIZER, run_id).verdict == "no_output"


def test_three_lost_workers_end_a_run_but_the_servers_absence_does_not_count(contest, comp):
    run_id, _ = contest.queue("dev")
    actor = worker(comp, "w")
    for listening_since in (time.time(), 0.0, time.time(), 0.0, 0.0):
        assert leases.claim_run(comp, actor, run_id)
        lapse(comp, listening_since)
    assert show_run(comp, ORGANIZER, run_id).verdict == "infrastructure_error"


def test_a_worker_cannot_declare_a_run_ok_without_an_output(contest, comp):
    actor = worker(comp, "w")
    job = leases.claim_run(comp, actor, contest.queue("dev")[0])
    claimed = HandIn("finished", Outcome(verdict="ok", output_name="output.json"))
    with pytest.raises(InputError, match="output must be sent"):
        leases.hand_in(comp, actor, job.job_id, claimed)


def test_a_repeated_hand_in_leaves_alone_the_output_that_is_being_scored(
    contest, comp, tmp_path, monkeypatch
):
    actor, upload = worker(comp, "w"), tmp_path / "upload"
    job = leases.claim_run(comp, actor, contest.queue("dev")[0])
    result = HandIn("finished", Outcome(verdict="ok", output_name="output.json"))
    score_run, refusals = queue.score_run, []

    def send_output():
        upload.write_text("not JSON")
        leases.receive_output(comp, actor, job.job_id, upload)

    def score_while_the_worker_repeats(*arguments):
        monkeypatch.undo()
        for repeat in (
            lambda: leases.receive_log(comp, actor, job.job_id, 0, b"log"),
            send_output,
            lambda: leases.hand_in(comp, actor, job.job_id, result),
        ):
            try:
                repeat()
            except OSError as error:
                refusals.append(error.errno)
        return score_run(*arguments)

    monkeypatch.setattr(queue, "score_run", score_while_the_worker_repeats)
    send_output()
    leases.hand_in(comp, actor, job.job_id, result)
    assert refusals == [errno.EBUSY] * 3
    run = show_run(comp, ORGANIZER, job.run_id)
    assert (run.verdict, len(run.judgements)) == ("invalid_output", 1)
    assert list(comp.inboxes.iterdir()) == []


def test_the_cache_drops_the_least_recently_used_but_nothing_in_use(tmp_path):
    fetched = []

    def use(cache, digest):
        def fetch(scratch):
            fetched.append(digest)
            (scratch / "x").mkdir()
            (scratch / "x" / "file").write_bytes(bytes(100))
            return scratch / "x"

        return cache.using(digest, fetch)

    cache = Cache(tmp_path, cap=250)
    for digest in "abacab":
        with use(cache, digest):
            pass
    assert fetched == ["a", "b", "c", "b"]
    restarted = Cache(tmp_path, cap=200)
    with use(restarted, "a") as a, use(restarted, "b") as b, use(restarted, "d") as d:
        assert all((folder / "file").exists() for folder in (a, b, d))
    assert fetched[4:] == ["d"]
    assert len(list((tmp_path / "objects").iterdir())) == 2


def test_a_worker_reaches_only_the_mounts_of_its_attempt(contest, comp):
    mounts = json.dumps([{"name": "model", "digest": "a" * 64}])
    comp.db.change("UPDATE systems SET mounts = ?", mounts)
    one, other = worker(comp, "one"), worker(comp, "other")
    job = leases.claim_run(comp, one, contest.queue("blind")[0])
    comp.db.change("UPDATE systems SET mounts = ?", mounts.replace("a" * 64, "b" * 64))
    assert leases.part_of_job(comp, one, job.job_id, "mount", "a" * 64).name == "a" * 64
    for actor, digest in ((other, "a" * 64), (one, "b" * 64), (one, job.system), (one, "")):
        with pytest.raises(NotFound):
            leases.part_of_job(comp, actor, job.job_id, "mount", digest)


def test_a_job_with_no_output_names_hands_in_a_folder(contest, comp, tmp_path, monkeypatch):
    contest.configure("limits", output="1 kB")
    actor, model, ended = worker(comp, "w"), tmp_path / "model", []
    job = leases.claim_run(comp, actor, contest.queue("dev")[0])
    monkeypatch.setattr(leases, "output_names_of", lambda comp, run: ())
    monkeypatch.setattr(
        leases, "end_attempt", lambda *_, output, log: ended.append(tree_digest(output))
    )

    def send():
        (tmp_path / "upload").write_bytes(b"".join(stream_tree(model, "output")))
        assert (tmp_path / "upload").stat().st_size < leases.output_allowance(
            comp, actor, job.job_id
        )
        leases.receive_output(comp, actor, job.job_id, tmp_path / "upload")

    (model / "layers").mkdir(parents=True)
    (model / "layers" / "weights").write_bytes(bytes(2000))
    with pytest.raises(InputError, match="holds more than"):
        send()
    (model / "layers" / "weights").write_bytes(bytes(1000))
    (model / "link").symlink_to("layers")
    with pytest.raises(InputError, match="no links"):
        send()
    (model / "link").unlink()
    send()
    send()
    leases.hand_in(comp, actor, job.job_id, HandIn("finished", Outcome(verdict="ok")))
    assert ended == [tree_digest(model)]


def test_a_worker_that_gets_no_messages_is_named_once(contest, comp, monkeypatch, caplog):
    contest.queue("dev")
    worker(comp, "astray")
    monkeypatch.setattr(dispatcher, "_CLAIM_WITHIN", -1)
    step = dispatcher.Dispatcher(comp, SimpleNamespace(send=lambda _queue, _run: None)).step
    step()
    assert caplog.messages == []
    step()
    step()
    [warning] = caplog.messages
    assert "worker astray is up, but did not take run" in warning
