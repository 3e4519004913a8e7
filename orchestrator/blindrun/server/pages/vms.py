"""A team's VM: making it, starting and stopping it, and setting its key."""

from fastapi import Response

from blindrun.competition.submissions import machines
from blindrun.server.pages.context import PageContext


def vms_page(context: PageContext) -> Response:
    comp, actor = context.comp, context.actor
    return context.show(
        "vms.html",
        vms=machines.list_vms(comp, actor),
        may_make=machines.may_make_vms(comp, actor),
        settings=comp.config.backends.vm,
    )


def create(context: PageContext) -> Response:
    name, key = context.text("name").strip(), context.text("key")
    vm = machines.create_vm(context.comp, context.actor, name, context.text("team") or None, key)
    return context.done(f"The VM {vm.name} is ready to start.")


def start(context: PageContext) -> Response:
    vm = machines.start_vm(context.comp, context.actor, context.named("name"))
    return context.done(f"The VM {vm.name} is running.")


def stop(context: PageContext) -> Response:
    vm = machines.stop_vm(context.comp, context.actor, context.named("name"))
    return context.done(f"The VM {vm.name} has stopped. Its disk is kept.")


def rebuild(context: PageContext) -> Response:
    vm = machines.rebuild_vm(context.comp, context.actor, context.named("name"))
    return context.done(f"The VM {vm.name} has a fresh disk, and is ready to start.")


def delete(context: PageContext) -> Response:
    machines.delete_vm(context.comp, context.actor, context.named("name"))
    return context.done("The VM is deleted. What was submitted from it stays.")


def set_key(context: PageContext) -> Response:
    name = context.named("name")
    vm = machines.set_vm_key(context.comp, context.actor, name, context.text(f"key-{name}"))
    return context.done(f"The VM {vm.name} has its new key.")
