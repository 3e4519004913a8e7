"""Pinning hub models to a commit, and laying each out as huggingface_hub's cache does."""

import base64
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

from msgspec.structs import replace

from blindrun.backends.interface import BackendError
from blindrun.environments import download
from blindrun.environments.context import BuildContext, BuildFailed, waited
from blindrun.environments.lock import Layer, Model, digest_of
from blindrun.environments.origins import Origin, allowed, origin_of, without_credentials
from blindrun.environments.recipe import Recipe
from blindrun.environments.weights import one_format
from blindscore.units import format_size

if TYPE_CHECKING:
    from huggingface_hub import ModelInfo

_COMMIT = re.compile(r"[0-9a-f]{40}")


def key_of(model: Model) -> str:
    return digest_of("model 1", model.name, model.commit, model.refs, model.files)


def lock_models(
    recipe: Recipe, context: BuildContext
) -> tuple[tuple[Model, ...], tuple[Layer, ...]]:
    models: dict[str, Model] = {}
    names: dict[str, str] = {}
    for name, revision in recipe.models:
        hub = origin_of("hub", recipe.hub, context.settings)
        model = _pinned(name, revision, hub, context)
        context.log(f"The model {model.name} is at commit {model.commit}")
        known = models.get(model.name, model)
        if known.commit != model.commit:
            raise BuildFailed(f"{model.name} is named at two revisions; keep one")
        models[model.name] = replace(model, refs=tuple(sorted({*known.refs, *model.refs})))
        names |= dict.fromkeys((name, model.name), model.name)
        # Much code still loads the hub's oldest models by their first names, such as gpt2.
        if (short := model.name.split("/")[-1]) not in names:
            with suppress(BuildFailed):
                if _info(short, "main", hub, context).id == model.name:
                    names[short] = model.name
    layers = [
        Layer(name=f"hub/models--{name.replace('/', '--')}", key=key_of(models[present]))
        for name, present in sorted(names.items())
    ]
    return tuple(models.values()), tuple(layers)


def _pinned(name: str, revision: str, hub: Origin, context: BuildContext) -> Model:
    info = _info(name, revision, hub, context)
    if info.private or info.gated:
        raise BuildFailed(
            f"the model {name} is gated or private, and only public ones are fetched; "
            "put it in the folder, if its licence allows that"
        )
    files = one_format(file.rfilename for file in info.siblings or ())
    paths = map(PurePosixPath, (info.id, *files))
    if not _COMMIT.fullmatch(info.sha or "") or any(p.root or ".." in p.parts for p in paths):
        raise BackendError(f"{hub.name} gave an answer about {name} that makes no sense")
    return Model(
        name=info.id,
        commit=info.sha or "",
        parameters=info.safetensors.total if info.safetensors else None,
        refs=tuple(sorted({"main", revision} - {info.sha})),
        files=files,
    )


def _info(name: str, revision: str, hub: Origin, context: BuildContext) -> "ModelInfo":
    from huggingface_hub import HfApi
    from huggingface_hub.errors import HfHubHTTPError

    address, headers = urlsplit(hub.url), {}
    if address.username:
        login = unquote(f"{address.username}:{address.password or ''}")
        headers["authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    api = HfApi(without_credentials(hub.url), token=False, headers=headers)

    def ask() -> "ModelInfo":
        try:
            return api.model_info(name, revision=None if revision == "main" else revision)
        except HfHubHTTPError as error:
            status = error.response.status_code
            # The hub answers 401 for a model that does not exist, so as to hide private ones.
            if status not in (400, 401, 403, 404):
                raise BackendError(f"{hub.name} answered HTTP {status} for {name}") from None
            raise BuildFailed(
                f"{hub.name} has no public model {name} at the revision {revision}; "
                "check models in blindrun.toml, or put the model in the folder"
            ) from None
        except Exception as error:
            reason = type(error).__name__
            raise BackendError(f"{hub.name} could not be asked about {name}: {reason}") from None

    return waited(context, ask)


def fetch(model: Model, target: Path, context: BuildContext) -> None:
    """Not by huggingface_hub, whose downloads can neither be stopped nor held to a size."""
    hubs = allowed("hub", context.settings)
    if not hubs:
        raise BuildFailed("this competition fetches no models; put the model in the folder")
    spent = 0
    for name in model.files:
        file = target / "snapshots" / model.commit / name
        file.parent.mkdir(parents=True, exist_ok=True)
        url = f"{hubs[0].url}/{model.name}/resolve/{model.commit}/{quote(name)}"
        download.save(url, hubs[0], f"{name} of {model.name}", file, context, spent)
        spent += file.stat().st_size
    for ref in model.refs:
        (target / "refs" / ref).parent.mkdir(parents=True, exist_ok=True)
        (target / "refs" / ref).write_text(model.commit)
    context.log(f"Fetched {model.name}: {format_size(spent)}")
