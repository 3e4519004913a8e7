"""A team's VM: starting and stopping it, and setting its key."""

from fastapi import Response

from blindrun.competition.submissions import machines
from blindrun.server.pages.context import Visit


def vms_page(visit: Visit) -> Response:
    return visit.show("vms.html", vms=machines.list_vms(visit.comp, visit.actor))


def start(visit: Visit) -> Response:
    vm = machines.start_vm(visit.comp, visit.actor, visit.named("name"))
    return visit.done(f"The VM {vm.name} is running.")


def stop(visit: Visit) -> Response:
    vm = machines.stop_vm(visit.comp, visit.actor, visit.named("name"))
    return visit.done(f"The VM {vm.name} has stopped. Its disk is kept.")


def set_key(visit: Visit) -> Response:
    name = visit.named("name")
    machines.set_vm_key(visit.comp, visit.actor, name, visit.text(f"key-{name}"))
    return visit.done(f"The VM {name} has its new key.")
