"""What a team needs to know of each board to rehearse for it. It depends on no dataset."""

from msgspec.structs import replace

from blindrun.competition.access import Actor, require_member
from blindrun.competition.config.settings import Board, Config
from blindrun.competition.data.resources import resource_names
from blindrun.competition.data.scorers import current_revision
from blindrun.competition.folder import Competition
from blindrun.environments.settings import BuildSettings
from blindrun.jobs.board_terms import BoardTerms, Runtime, TrainingTerms, operating_system
from blindrun.programs.declared import public_declaration


def board_terms(comp: Competition, actor: Actor) -> list[BoardTerms]:
    require_member(actor)
    config = comp.config
    builds, runtime = public_builds(config.builds), _runtime(config)
    return [
        BoardTerms(
            name=board.name,
            task=board.task,
            language=board.language,
            metric=board.metric,
            lenient=board.lenient,
            limits=board.limits,
            inputs=config.inputs.get(board.task, {}) | board.inputs,
            reading=config.reading,
            builds=builds,
            runtime=runtime,
            resources=tuple(resource_names(comp, board.language)),
            training=training_terms(config, board),
            aggregate=bool(board.aggregate),
            declaration=public_declaration(config.tasks.get(board.task)),
            revision=current_revision(comp, board.task),
        )
        for board in config.boards.values()
    ]


def training_terms(config: Config, board: Board | None) -> TrainingTerms:
    terms = TrainingTerms(limits=config.training.limits, gets_dev=config.rules.share_dev_data)
    if board is None or board.training != "required":
        return terms
    return replace(terms, required=True, source_size=board.source_size, models=board.models)


def public_builds(settings: BuildSettings) -> BuildSettings:
    """Without mirrors, passwords, and origins that are folders of the organizer's machine."""
    from blindrun.environments.origins import without_credentials

    def public(*names: str) -> tuple[str, ...]:
        plain = (without_credentials(name.strip()).partition("?")[0] for name in names)
        return tuple(name for name in plain if not name.lower().startswith(("file:", *"/.~")))

    return replace(
        settings,
        indexes=public(*settings.indexes),
        channels=public(*settings.channels),
        hub="".join(public(settings.hub)),
        mirrors={},
    )


def _runtime(config: Config) -> Runtime:
    from blindrun.environments.platforms import architecture

    backends = config.backends
    bare = Runtime(backend=config.backend, architecture=architecture())
    match config.backend:
        case "sandbox" if backends.sandbox.base_image:
            packages, mounts = backends.sandbox.packages, len(backends.sandbox.mounts)
            return replace(bare, base_image=True, packages=packages, mounts=mounts)
        case "sandbox":
            return replace(bare, system=operating_system(), mounts=len(backends.sandbox.mounts))
        case "docker":
            return replace(bare, base_image=True, packages=backends.docker.packages)
        case "vm" if not backends.vm.cloud_image:
            return replace(bare, base_image=True, packages=backends.vm.packages)
        case "process":
            return replace(bare, system=operating_system())
    return bare
