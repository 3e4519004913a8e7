"""A team's VM: starting and stopping it, and setting its key."""

from fastapi import Response

from blindrun.competition.submissions import machines
from blindrun.server.pages.context import PageContext


def vms_page(context: PageContext) -> Response:
    return context.show("vms.html", vms=machines.list_vms(context.comp, context.actor))


def start(context: PageContext) -> Response:
    vm = machines.start_vm(context.comp, context.actor, context.named("name"))
    return context.done(f"The VM {vm.name} is running.")


def stop(context: PageContext) -> Response:
    vm = machines.stop_vm(context.comp, context.actor, context.named("name"))
    return context.done(f"The VM {vm.name} has stopped. Its disk is kept.")


def set_key(context: PageContext) -> Response:
    name = context.named("name")
    machines.set_vm_key(context.comp, context.actor, name, context.text(f"key-{name}"))
    return context.done(f"The VM {name} has its new key.")
