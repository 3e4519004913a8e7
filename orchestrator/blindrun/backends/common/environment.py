"""The variables that a system's command gets: the same on every backend, dev or hidden."""

from msgspec import Struct

from blindrun.backends.interface import Job

SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Paths(Struct, frozen=True, kw_only=True):
    """Where things are, as the system sees them. The defaults are for an isolated run."""

    system: str = "/blindrun/system"
    input: str = "/blindrun/input"
    output: str = "/blindrun/output"
    resources: str = "/blindrun/resources"
    home: str = "/blindrun/home"
    temp: str = "/tmp"


def environment(job: Job, paths: Paths) -> dict[str, str]:
    return {
        "PATH": SEARCH_PATH,
        "HOME": paths.home,
        "TMPDIR": paths.temp,
        "LANG": "C.UTF-8",
        "LC_ALL": "C.UTF-8",
        "HF_HUB_OFFLINE": "1",
        "task": job.task,
        "language": job.language,
        "resources": paths.resources,
        # TIRA's names, so that systems keep their 2016 command lines.
        "inputDataset": paths.input,
        "inputRun": paths.system,
        "outputDir": paths.output,
        "TIRA_INPUT_DATASET": paths.input,
        "TIRA_OUTPUT_DIR": paths.output,
    }
