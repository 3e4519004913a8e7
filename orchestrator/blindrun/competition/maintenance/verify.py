"""Checking every digest, and recomputing every input and score."""

import json
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from blindrun.competition.access import Actor, require_organizer
from blindrun.competition.data.inputs import build_input
from blindrun.competition.folder import Competition, referenced_digests
from blindrun.competition.rankings.rescoring import output_name
from blindrun.competition.runs.scoring import judge, stored_scores, terms_of
from blindrun.storage.database import Row
from blindrun.storage.store import digest_of
from blindscore.problems import InputError
from blindscore.version import __version__


class Verified(Struct, frozen=True, kw_only=True):
    """How many of each were checked. `notes` are differences that an upgrade explains."""

    objects: int
    inputs: int
    scores: int
    faults: list[str]
    notes: list[str]


def verify(comp: Competition, actor: Actor) -> Verified:
    require_organizer(actor, "verify the competition")
    digests = sorted(referenced_digests(comp.db))
    inputs = comp.db.all(
        "SELECT inputs.*, v.digest AS gold, name, role, secret FROM inputs"
        " JOIN dataset_versions AS v ON v.id = version_id JOIN datasets ON datasets.id = dataset_id"
    )
    judgements = comp.db.all("SELECT id FROM judgements ORDER BY id")
    faults, notes = [*_database_faults(comp), *_object_faults(comp, digests)], []
    checks = [(_input_fault, row) for row in inputs] + [(_score_fault, row) for row in judgements]
    for check, row in checks:
        try:
            fault, version = check(comp, row)
        except (InputError, OSError, msgspec.DecodeError) as error:
            fault, version = f"a score or input cannot be recomputed: {error}", __version__
        if fault and version == __version__:
            faults.append(fault)
        elif fault:
            notes.append(f"{fault}; it was made by blindrun {version}")
    return Verified(
        objects=len(digests), inputs=len(inputs), scores=len(judgements), faults=faults, notes=notes
    )


def _database_faults(comp: Competition) -> Iterator[str]:
    for [message] in comp.db.all("PRAGMA integrity_check"):
        if message != "ok":
            yield f"the database is damaged: {message}"
    for row in comp.db.all("PRAGMA foreign_key_check"):
        yield f"row {row[1]} of {row[0]} refers to a missing row of {row[2]}"
    for run in comp.db.all(
        "SELECT id FROM run_details WHERE (verdict IS 'ok') != (value IS NOT NULL)"
    ):
        yield f"the verdict of run {run['id']} does not agree with its score"


def _object_faults(comp: Competition, digests: list[str]) -> Iterator[str]:
    for digest in digests:
        path = comp.store.path(digest)
        if not path.exists():
            yield f"{path} is missing"
        elif digest_of(path) != digest:
            yield f"{path} has changed: its content no longer has that digest"


def _input_fault(comp: Competition, row: Row) -> tuple[str | None, str]:
    with comp.store.staging.temporary() as scratch:
        gold, hidden = comp.store.path(row["gold"]), row["role"] != "dev"
        built = build_input(
            row["task"], row["options"], gold, scratch, hidden=hidden, secret=row["secret"]
        )
    same = built.staged.digest == row["digest"] and dict(built.key) == json.loads(row["id_key"])
    fault = f"the {row['task']} input of {row['name']!r} is not what its gold gives"
    return None if same else fault, row["scorer_version"]


def _score_fault(comp: Competition, row: Row) -> tuple[str | None, str]:
    [stored] = comp.db.all("SELECT * FROM judgements WHERE id = ?", row["id"])
    [run] = comp.db.all("SELECT * FROM run_details WHERE id = ?", stored["run_id"])
    output = comp.store.path(run["output_digest"])
    with comp.store.staging.temporary() as scratch:
        again = judge(comp, run, terms_of(stored), output, output_name(comp, run), scratch)
    then = {metric: one.counts for metric, one in stored_scores(comp, row["id"]).items()}
    now = {metric: one.counts for metric, one in again.assessment.scores.items()}
    same = (then, stored["value"], stored["gold_digest"]) == (now, again.value, again.gold_digest)
    fault = f"run {run['id']} has the stored score {stored['value']}, but now gets {again.value}"
    if stored["value"] == again.value:
        fault = f"the stored counts of run {run['id']} are not what its output gives"
    return None if same else fault, stored["scorer_version"]
