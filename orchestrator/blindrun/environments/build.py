"""From a recipe to a lock, and from a lock to the folders that a run sees."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from blindrun.backends.interface import BackendError
from blindrun.environments import conda, models, prefix, resolver
from blindrun.environments.context import BuildContext, BuildFailed
from blindrun.environments.lock import ENVIRONMENT, Layer, Lock, Package, environment_key
from blindrun.environments.platforms import conda_platform
from blindrun.environments.recipe import Recipe
from blindscore.problems import InputError

__all__ = ["BuildContext", "BuildFailed", "Layer", "Lock", "build_layer", "resolve"]


def resolve(recipe: Recipe, folder: Path, context: BuildContext) -> Lock:
    """Choose every package's file and every model's commit. Runs no code of any package."""
    with _faults_told_apart():
        for note in recipe.notes:
            context.log(note)
        found, layers = models.lock_models(recipe, context)
        packages: tuple[Package, ...] = ()
        if recipe.conda:
            packages = conda.solve(recipe, context)
            if recipe.requirements:
                packages += resolver.lock_wheels(recipe, packages, folder, context)
            key = environment_key(recipe.platform, packages, recipe.import_paths)
            layers = (Layer(name=ENVIRONMENT, key=key), *layers)
        return Lock(
            platform=recipe.platform,
            packages=packages,
            import_paths=recipe.import_paths,
            models=found,
            layers=layers,
        )


def build_layer(
    lock: Lock, layer: Layer, folder: Path, target: Path, context: BuildContext
) -> None:
    """Fill the empty folder `target`. After a failure, the caller deletes what is in it."""
    with _faults_told_apart():
        if layer.name != ENVIRONMENT:
            model = next(model for model in lock.models if models.key_of(model) == layer.key)
            models.fetch(model, target, context)
        elif lock.platform != conda_platform():
            raise BackendError(f"the lock is for {lock.platform}, not for {conda_platform()}")
        else:
            prefix.build(lock, folder, target.absolute(), context)


@contextmanager
def _faults_told_apart() -> Iterator[None]:
    try:
        yield
    except (BackendError, BuildFailed):
        raise
    except InputError as error:
        raise BuildFailed(str(error)) from None
    except OSError as error:
        raise BackendError(f"the build machine failed: {error.strerror or error}") from error
