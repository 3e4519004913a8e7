"""One `run` command as a request for each of its datasets, which any server understands."""

from msgspec.structs import replace

from blindrun.cli.connection import Connection
from blindrun.competition.access import Refused
from blindrun.competition.runs.requests import Planned
from blindrun.competition.runs.selection import RunRequest
from blindscore.problems import InputError


def checked_requests(
    connection: Connection, wanted: RunRequest, names: tuple[str, ...], role: str | None
) -> list[RunRequest]:
    """`wanted` for each dataset that is named or has the role. Nothing is queued yet."""
    if len(set(names)) == 1:
        return [replace(wanted, dataset=names[0])]
    datasets = connection.datasets()
    fitting = {one.name: set(one.boards) for one in datasets}
    if role:
        names = tuple(one.name for one in datasets if one.role == role)
        if not names:
            raise InputError(f"there is no {role} dataset; see `dataset list`")
        names = tuple(name for name in names if fitting[name] & set(wanted.boards)) or names
    # A board that fits none of them stays in each request, and is refused there with its cause.
    strays = set(wanted.boards).difference(*(fitting.get(name, ()) for name in names))
    requests, refusals = [], []
    for name in dict.fromkeys(names):
        boards = tuple(b for b in wanted.boards if b in strays or b in fitting.get(name, ()))
        request = replace(wanted, dataset=name, boards=boards or wanted.boards)
        try:
            connection.request_runs(replace(request, dry_run=True))
        except Refused as error:
            # A system need not be entered for every dataset of a role.
            if not (role and wanted.system):
                raise
            refusals.append(error)
        else:
            requests.append(request)
    if not requests:
        raise refusals[0]
    return requests


def request_all(
    connection: Connection, requests: list[RunRequest]
) -> tuple[list[Planned], list[str]]:
    """The plan, and which datasets were refused after all, as when a quota runs out on the way."""
    plan: list[Planned] = []
    faults = []
    for request in requests:
        try:
            plan += connection.request_runs(request)
        except Refused as error:
            if not plan:
                raise
            faults.append(f"nothing was queued on {request.dataset}: {error}")
    return plan, faults
