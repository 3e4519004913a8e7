"""The variables that a system's command gets: the same on every backend, dev or hidden."""

import os

from msgspec import Struct

from blindrun.backends.interface import Job

SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
ENVIRONMENT = "env"

# A system sees all of the machine's cores, and these libraries would start a thread for each.
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "PYTHON_CPU_COUNT",
)


class Paths(Struct, frozen=True, kw_only=True):
    """Where things are, as the system sees them. The defaults are for an isolated run."""

    system: str = "/blindrun/system"
    input: str = "/blindrun/input"
    output: str = "/blindrun/output"
    resources: str = "/blindrun/resources"
    home: str = "/blindrun/home"
    temp: str = "/tmp"
    mounts: str = "/blindrun"


def environment(job: Job, paths: Paths, search_path: str = SEARCH_PATH) -> dict[str, str]:
    return {
        "PATH": search_path,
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
        job.output_variable: paths.output,
        **dict.fromkeys(_THREAD_COUNTS, str(job.limits.cpus)),
        **_mount_variables(job, paths, search_path),
        **job.variables,
    }


def _mount_variables(job: Job, paths: Paths, search_path: str) -> dict[str, str]:
    variables = {}
    for mount, folder in job.mounts.items():
        path = f"{paths.mounts}/{mount.name}"
        if mount.variable:
            variables[mount.variable] = path
        if mount.name.startswith("hub/"):
            # The second is its name in older releases of huggingface_hub.
            names = ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE")
            variables |= dict.fromkeys(names, f"{paths.mounts}/hub")
        if mount.name == ENVIRONMENT:
            variables |= {"PATH": f"{path}/bin:{search_path}", "CONDA_PREFIX": path}
            # conda-forge's OpenJDK is in lib/jvm, or in its older builds the prefix itself.
            for home in ("", "/lib/jvm"):
                if os.path.lexists(f"{folder}{home}/bin/java"):
                    variables["JAVA_HOME"] = path + home
    return variables
