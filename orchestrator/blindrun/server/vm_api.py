"""The JSON API of teams' VMs."""

from collections.abc import Callable
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from blindrun.backends.vm.view import Vm
from blindrun.client.protocol import API
from blindrun.client.vms import NewKey, NewVm
from blindrun.competition.submissions import machines
from blindrun.server.auth import Comp, Member
from blindrun.server.json_bodies import JsonResponse, json_body
from blindrun.server.openapi import described

VM_ACTIONS_AT_ONCE = 16

router = APIRouter(
    prefix=f"{API}/vms",
    default_response_class=Response,
    generate_unique_id_function=lambda route: route.name,
)


@router.get("", **described(gives=list[Vm]))
def list_vms(comp: Comp, actor: Member) -> Response:
    """The caller's VMs."""
    return JsonResponse(machines.list_vms(comp, actor))


@router.post("", **described(takes=NewVm, gives=Vm, status=201))
async def create_vm(
    request: Request, comp: Comp, actor: Member, new: Annotated[NewVm, json_body(NewVm)]
) -> Response:
    """Make a VM from the base image."""
    made = await _slowly(request, machines.create_vm, comp, actor, new.name, new.team, new.key)
    return JsonResponse(made, 201)


@router.get("/{name}", **described(gives=Vm))
def show_vm(comp: Comp, actor: Member, name: str) -> Response:
    """A VM's state and host key. A WebSocket at /tunnel, below this path, leads to its SSH port."""
    return JsonResponse(machines.find_vm(comp, actor, name))


@router.post("/{name}/start", **described(gives=Vm))
async def start_vm(request: Request, comp: Comp, actor: Member, name: str) -> Response:
    """Boot a VM. The answer comes once the team can log in."""
    return JsonResponse(await _slowly(request, machines.start_vm, comp, actor, name))


@router.post("/{name}/stop", **described(gives=Vm))
async def stop_vm(request: Request, comp: Comp, actor: Member, name: str) -> Response:
    """Shut a VM down. Its disk is kept."""
    return JsonResponse(await _slowly(request, machines.stop_vm, comp, actor, name))


@router.post("/{name}/key", **described(takes=NewKey, gives=Vm))
async def set_vm_key(
    request: Request,
    comp: Comp,
    actor: Member,
    name: str,
    new: Annotated[NewKey, json_body(NewKey)],
) -> Response:
    """Replace the team's public keys."""
    return JsonResponse(await _slowly(request, machines.set_vm_key, comp, actor, name, new.key))


@router.post("/{name}/rebuild", **described(gives=Vm))
async def rebuild_vm(request: Request, comp: Comp, actor: Member, name: str) -> Response:
    """Stop a VM and give it a fresh disk."""
    return JsonResponse(await _slowly(request, machines.rebuild_vm, comp, actor, name))


@router.post("/{name}/delete", **described())
async def delete_vm(request: Request, comp: Comp, actor: Member, name: str) -> None:
    """Destroy a VM. What was submitted from it stays."""
    await _slowly(request, machines.delete_vm, comp, actor, name)


async def _slowly(request: Request, action: Callable[..., object], *arguments: object) -> object:
    """A VM can take minutes to boot, which must not use up the threads that serve all else."""
    return await to_thread.run_sync(action, *arguments, limiter=request.app.state.vm_threads)
