"""From the end of a failed run's log to the line of blindrun.toml that would mend it.

A log is the system's own text, so a hint repeats from it only names of a few plain characters.
"""

import re
from collections.abc import Callable

from blindrun.jobs.log_text import LogText
from blindscore.units import KB

HINTED = ("crashed", "no_output")
"""The verdicts that a missing program, package or download leads to."""

_END = 16 * KB
_MOST = 3

_REQUIREMENTS = 'environment = "requirements.txt"'
_CONDA = 'environment = "environment.yml"'

_PACKAGE_OF_MODULE = {
    "Bio": "biopython",
    "PIL": "pillow",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "faiss": "faiss-cpu",
    "llama_cpp": "llama-cpp-python",
    "pkg_resources": "setuptools",
    "pycrfsuite": "python-crfsuite",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "torchcrf": "pytorch-crf",
    "yaml": "pyyaml",
}
_PYTHON_2_MODULES = {
    *("ConfigParser", "HTMLParser", "Queue", "StringIO", "__builtin__", "cPickle", "cStringIO"),
    *("commands", "httplib", "urllib2", "urlparse"),
}
_CONDA_PACKAGE_OF_PROGRAM = {
    **dict.fromkeys(("java", "javac"), "openjdk"),
    **dict.fromkeys(("R", "Rscript"), "r-base"),
    "node": "nodejs",
    **{name: name for name in ("julia", "make", "perl", "ruby")},
}
_PYTHON_2 = 'This looks like Python 2. Put python = "2.7" in blindrun.toml, and run it as `python`.'
_VIRTUAL_ENVIRONMENT = (
    "A virtual environment works only on the machine that made it. List its packages in "
    f"requirements.txt, put {_REQUIREMENTS} in blindrun.toml, and start the command with `python`."
)


def hints_for(verdict: str | None, log: bytes) -> list[str]:
    if verdict not in HINTED:
        return []
    text = LogText().feed(log[-_END:], final=True)
    # A failure brings on others, so only the first kind that fits is told.
    for pattern, hint in _FAILURES:
        matches = re.finditer(pattern, text, re.MULTILINE | re.ASCII)
        if hints := list(dict.fromkeys(filter(None, (hint(match, text) for match in matches)))):
            return hints[-_MOST:]
    return []


def _no_program(match: re.Match[str], _log: str) -> str | None:
    path = match["path"]
    name = path.rpartition("/")[2]
    if re.search(r"(^|/)[\w.-]*env[\w.-]*/bin/", path) and not path.startswith("/blindrun/env/"):
        return _VIRTUAL_ENVIRONMENT
    if python := re.fullmatch(r"python([23](\.\d\d?)?)?", name):
        version = python[1] if python[2] else "2.7" if python[1] == "2" else "3.12"
        older = ' (or "2.7")' * (not python[1])
        return (
            f'A run has no {path}. Put python = "{version}"{older} in blindrun.toml, '
            "and start the command with `python`."
        )
    if name in ("pip", "pip3", "uv", "poetry", "pipenv", "conda", "mamba", "micromamba"):
        file = {"uv": "uv.lock"}.get(name, "requirements.txt")
        file = "environment.yml" if name.endswith(("conda", "mamba")) else file
        return (
            f'A run has no {name}, and needs none. Put environment = "{file}" in blindrun.toml, '
            "and start the command with `python`."
        )
    if name == "source":
        return f"The command is run by sh, which has no `source`. {_VIRTUAL_ENVIRONMENT}"
    if package := _CONDA_PACKAGE_OF_PROGRAM.get(name):
        return (
            f"A run has no {path}. List {package} under dependencies in environment.yml, "
            f"and put {_CONDA} in blindrun.toml."
        )
    if "/" in path:
        return (
            f"A run has no {path}, or not the interpreter that its #! line names. It starts in "
            "the system's folder, and sees none of your other files. Check `command` and `ignore` "
            "in blindrun.toml."
        )
    return (
        f"A run has no program {name}. If it is in the folder, write ./{name} in the command. "
        "If it is a console script of your project, start its module with `python -m`. "
        f"Otherwise list its conda-forge package in environment.yml, and put {_CONDA} in "
        "blindrun.toml."
    )


def _no_module(match: re.Match[str], _log: str) -> str:
    module = match["module"]
    if module in _PYTHON_2_MODULES:
        return _PYTHON_2
    if match["part"]:
        return (
            f"The run's {module} has no {module}{match['part']}, so it may be another version "
            "than yours, or built for another Python. Give its version in requirements.txt, and "
            f"put {_REQUIREMENTS} in blindrun.toml."
        )
    package = _PACKAGE_OF_MODULE.get(module, module)
    return (
        f"The module {module} is missing. Unless it is your own, list {package} in "
        f"requirements.txt, and put {_REQUIREMENTS} in blindrun.toml."
    )


def _not_executable(match: re.Match[str], _log: str) -> str:
    return (
        f"If {match['path']} is a program, it lacks the execute bit. Set it with `chmod +x`, or "
        "put its interpreter, such as sh or python, before it in the command."
    )


def _no_metadata(match: re.Match[str], _log: str) -> str:
    return (
        f"The package {match[1]} is not installed. Your own project is only imported, so it cannot "
        "look up its version: catch PackageNotFoundError. List any other in requirements.txt, and "
        f"put {_REQUIREMENTS} in blindrun.toml."
    )


def _other_build(_match: re.Match[str], log: str) -> str:
    built = re.search(r"\.cpython-3(\d\d?)m?-\w+-linux", log, re.ASCII)
    python = f' To keep the copy, put python = "3.{built[1]}" there.' if built else ""
    return (
        "A compiled package was built for another Python or another machine. Take it out of the "
        f"folder, list it in requirements.txt, and put {_REQUIREMENTS} in blindrun.toml.{python}"
    )


def _no_model(_match: re.Match[str], log: str) -> str:
    name = r"([\w.-]{1,96}(?:/[\w.-]{1,96})?)"
    named = (
        rf"looks like {name} is not the path"
        rf"|Can't load [\w ]{{1,30}} for '{name}'"
        rf"|huggingface\.co/{name}/resolve/"
        rf"""|from_pretrained\(["']{name}["']"""
    )
    found = [next(filter(None, groups)) for groups in re.findall(named, log, re.ASCII)]
    return (
        "A run cannot download a model. "
        f'Put models = ["{found[-1] if found else "OWNER/NAME"}"] in blindrun.toml, '
        "with the name by which the code loads it."
    )


def _no_spacy_model(match: re.Match[str], _log: str) -> str:
    return (
        f"A run cannot download spaCy's {match[1]}. List spacy and spacy-model-{match[1]} under "
        f"dependencies in environment.yml, and put {_CONDA} in blindrun.toml."
    )


def _no_nltk_data(match: re.Match[str], _log: str) -> str:
    return (
        f"A run cannot download NLTK's {match[1]}. In the folder, run `python -m nltk.downloader "
        f"-d nltk_data {match[1]}`, and in blindrun.toml write command = 'NLTK_DATA=nltk_data ...'."
    )


_NO_NETWORK = (
    f"A run has no network. In blindrun.toml, {_REQUIREMENTS} brings packages, and "
    'models = ["OWNER/NAME"] brings hub models. Anything else must be in the folder.'
)
_PATH = r"(?P<path>[\w./+-]{1,200})"
_NOT_FOUND = (
    rf"(?:: \d+|: line \d+|\bsh|\bexec): {_PATH}: (?:command not found|not found"
    r"|No such file or directory|cannot execute: required file not found)$"
)

_FAILURES: tuple[tuple[str, Callable[[re.Match[str], str], str | None]], ...] = (
    (r"Resource '?(\w{1,60})'? not found\.\s+Please use the NLTK", _no_nltk_data),
    (r"\[E050\] Can't find model '(\w{1,60})'", _no_spacy_model),
    (
        r"LocalEntryNotFoundError|OfflineModeIsEnabled|We couldn't connect to 'https?://",
        _no_model,
    ),
    (
        r"Missing parentheses in call to '(print|exec)'|name '(xrange|unicode|basestring)' is not"
        r"|multiple exception types must be parenthesized|has no attribute '(iteritems|has_key)'",
        lambda *_: _PYTHON_2,
    ),
    (
        r"undefined symbol: _?Py|invalid ELF header|wrong ELF class|Python version mismatch"
        r"|Importing the numpy C-extensions failed|version `GLIBC(XX)?_[\d.]+' not found"
        r"|libpython[\d.]+m?\.so[\d.]*: cannot open|bad magic number in",
        _other_build,
    ),
    (r"No module named '?(?P<module>\w{1,60})(?P<part>\.[\w.]{1,100})?'?(;|$)", _no_module),
    (r"No package metadata was found for ([\w.-]{1,60})$", _no_metadata),
    (r"/bin/activate: No such file", lambda *_: _VIRTUAL_ENVIRONMENT),
    (rf"(?:: \d+|: line \d+|\bsh|\bexec): {_PATH}: Permission denied$", _not_executable),
    (rf": {_PATH}: bad interpreter", _no_program),
    (rf"\benv: \W?{_PATH}\W?: No such file", _no_program),
    (_NOT_FOUND, _no_program),
    (r"No such file or directory: '(?P<path>java|perl|Rscript|python[\d.]{0,4})'", _no_program),
    (
        r"Temporary failure in name resolution|Name or service not known|Network is unreachable"
        r"|Could not resolve host|UnknownHostException",
        lambda *_: _NO_NETWORK,
    ),
)
