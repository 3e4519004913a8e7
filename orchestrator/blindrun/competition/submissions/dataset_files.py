"""Noticing a dataset's files in a system's folder, going only by what its team may know."""

import stat

from blindrun.competition.access import Actor
from blindrun.competition.data.datasets import all_datasets, why_withheld
from blindrun.competition.folder import Competition
from blindrun.storage.folders import file_digest, walk
from blindrun.storage.listing import Listing
from blindrun.storage.system_warnings import ignore_warning


def dataset_warnings(comp: Competition, actor: Actor, listing: Listing) -> list[str]:
    """No hidden set is looked at, nor the content of a set that the team may not have.

    A warning would confirm a guess at either.
    """
    sizes = {item.size for item in listing if item.size}
    names, digests = set(), set()
    for dataset in (one for one in all_datasets(comp) if not one.hidden):
        folder = comp.store.path(dataset.digest)
        shared = not why_withheld(comp, actor.team_id, dataset)
        if dataset.licence and not shared:
            continue
        for name, status in walk(folder) if folder.is_dir() else ():
            if stat.S_ISREG(status.st_mode):
                names.add(name)
                if shared and status.st_size in sizes:
                    digests.add(file_digest(folder / name))
    found = [
        item.name
        for item in listing
        if item.size and (item.content in digests or item.name.rpartition("/")[2] in names)
    ]
    what = "files are a dev set's own or are named like its files, and a run is given its data"
    return [ignore_warning(what, found)] if found else []
