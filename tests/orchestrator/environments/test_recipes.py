import pytest

from blindrun.environments.origins import allowed
from blindrun.environments.settings import BuildSettings
from blindscore.problems import InputError
from support.package_index import save_wheel

HASH = "ab" * 32
PROJECT = '[project]\nname = "mine"\nrequires-python = ">=3.9"\ndependencies = ["tiny"]\n'
LOCK = (
    """version = 1
requires-python = ">=3.9"
[[package]]
name = "mine"
version = "0.1"
source = { virtual = "." }
dependencies = [
  { name = "tiny", extra = ["more"] },
  { name = "colour", marker = "sys_platform == 'win32'" },
  { name = "forked", version = "1.0", marker = "python_full_version < '3.11'" },
  { name = "forked", version = "2.0", marker = "python_full_version >= '3.11'" },
]
[package.dev-dependencies]
dev = [{ name = "colour" }]
[[package]]
name = "tiny"
version = "1.0"
source = { SOURCE }
wheels = [{ url = "URL/tiny.whl", hash = "sha256:HASH" }]
[package.optional-dependencies]
more = [{ name = "more" }]
""".replace("HASH", HASH)
    + "".join(
        f'[[package]]\nname = "{name}"\nversion = "{version}"\nsource = {{ SOURCE }}\n'
        for name, version in (("colour", "1"), ("more", "3"), ("forked", "1.0"), ("forked", "2.0"))
    )
)


def texts(pins):
    return sorted(pin.text for pin in pins)


def test_a_requirements_file_is_read_with_its_includes_hashes_and_markers(builder):
    builder.write("deps/base.txt", "-r ../requirements.txt\nBig_One[x]>=2 ; os_name == 'posix'\n")
    builder.write("deps/limits.txt", "other<3  # too new\n")
    builder.write(
        "requirements.txt",
        f"-rdeps/base.txt\n-c deps/limits.txt\ntiny==1.0 \\\n  --hash=sha256:{HASH}\n  # via x\n",
    )
    recipe = builder.recipe("requirements.txt")
    assert texts(recipe.requirements) == ['big-one[x]>=2; os_name == "posix"', "tiny==1.0"]
    assert recipe.requirements[1].hashes == (HASH,)
    assert texts(recipe.constraints) == ["other<3"]
    assert recipe.conda == ("python=3.12",)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_a_freeze_from_windows_gives_the_same_recipe(builder, encoding):
    builder.write("clean.txt", "tiny==1.0\n")
    builder.write("frozen.txt", "# café\r\npywin32==306\r\ntiny==1.0\r\n".encode(encoding))
    assert builder.recipe("frozen.txt").key == builder.recipe("clean.txt").key


def test_the_key_follows_a_wheel_in_the_folder_but_not_the_code(builder):
    path = save_wheel(builder.folder / "dist", "mine")
    builder.write("requirements.txt", f".\\dist\\{path.name}\n")
    before = builder.recipe("requirements.txt").key
    builder.write("main.py", "print(1)")
    assert builder.recipe("requirements.txt").key == before
    assert builder.recipe("requirements.txt", "3.11").key != before
    save_wheel(builder.folder / "dist", "mine", files={"mine.py": "changed = 1"})
    assert builder.recipe("requirements.txt").key != before


@pytest.mark.parametrize(("python", "forked"), [(None, "2.0"), ("3.10", "1.0")])
def test_a_uv_lock_gives_what_the_project_needs_on_linux(builder, index, python, forked):
    builder.write("uv.lock", LOCK.replace("SOURCE", f'registry = "{index.simple}"'))
    recipe = builder.recipe("uv.lock", python)
    assert texts(recipe.requirements) == [f"forked=={forked}", "more==3", "tiny==1.0"]
    assert recipe.complete


@pytest.mark.parametrize(
    ("requires", "pinned", "python"),
    [(">=3.9", "", "3.12"), (">=3.13", "", "3.13"), ("<3.11", "", "3.10"), (">=3", "3.9", "3.9")],
)
def test_a_project_chooses_its_python(builder, requires, pinned, python):
    builder.write("pyproject.toml", PROJECT.replace(">=3.9", requires))
    builder.write(".python-version", pinned)
    assert builder.recipe("pyproject.toml").conda == (f"python={python}",)


def test_the_default_index_and_channel_are_known_by_their_addresses_too(builder):
    builder.settings = BuildSettings()
    [index], [channel] = allowed("index", builder.settings), allowed("channel", builder.settings)
    builder.write("e.yml", f"channels: [{channel.url}]\ndependencies:\n- pip: [-i {index.url}/, a]")
    recipe = builder.recipe("e.yml")
    assert (recipe.indexes, recipe.channels) == (("pypi",), ("conda-forge",))


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("r.txt", "--index-url URL/simple\ntiny", "line 1: the index .* is not allowed"),
        ("r.txt", "tiny\n--extra-index-url=URL/simple", "line 2: the index .* is not allowed"),
        ("r.txt", "--pre --index-url URL/simple", "is not allowed"),
        ("r.txt", "-f URL/files", "is a URL"),
        ("r.txt", "-r URL/more.txt", "is a URL"),
        ("r.txt", "tiny @ URL/tiny-1.0-py3-none-any.whl", "not fetched.*pip wheel"),
        ("r.txt", "URL/tiny-1.0-py3-none-any.whl", "not fetched"),
        ("r.txt", "-e git+URL/tiny.git#egg=tiny", "tiny comes from git"),
        ("r.txt", "tiny @ file:///build/tiny", "pip list --format=freeze"),
        ("r.txt", "mine @ file:///home/me/mine", "write `-e .`"),
        ("r.txt", "-e file:///home/me/mine", "write `-e .`"),
        ("r.txt", "-e /home/me/mine", "write `-e .`"),
        ("r.txt", "-e git+URL/mine.git@1a2b#egg=mine", "write `-e .`"),
        ("r.txt", "_openmp_mutex=4.5=2_gnu", "conda env export"),
        ("r.txt", "-r ../outside.txt", "outside the system's folder"),
        ("r.txt", "-r link.txt", "outside the system's folder"),
        ("r.txt", "-r loop/../link.txt", "outside the system's folder"),
        ("r.txt", "-e C:\\code\\tiny", "outside the system's folder"),
        ("r.txt", "../tiny-1.0-py3-none-any.whl", "outside the system's folder"),
        ("r.txt", "tiny = 1.0", "line 1: 'tiny = 1.0' is not a requirement"),
        ("r.txt", "--no-build-isolation", "not supported"),
        ("e.yml", "channels: [URL/conda]\ndependencies: [python]", "channel .* is not allowed"),
        ("e.yml", "dependencies: ['URL/conda::python']", "channel .* is not allowed"),
        ("e.yml", "dependencies: ['URL/conda/a-1-0.conda']", "not a package of a channel"),
        ("e.yml", "dependencies:\n- a[channel=other]", "not a package of a channel"),
        ("e.yml", "dependencies:\n- a[version='1',url='URL']", "not a package of a channel"),
        ("e.yml", "dependencies:\n- a[version='1 URL']", "not a package of a channel"),
        ("e.yml", "dependencies:\n- pip:\n  - -i URL/simple", "index .* is not allowed"),
        ("e.yml", "name: only", "not a conda environment file"),
        ("uv.lock", LOCK.replace("SOURCE", 'registry = "URL/simple"'), "index .* is not allowed"),
        ("uv.lock", LOCK.replace("SOURCE", 'git = "URL/tiny.git"'), "not fetched"),
        ("uv.lock", LOCK.replace("SOURCE", 'directory = "../tiny"'), "outside the system's"),
        ("pyproject.toml", PROJECT + '[[tool.uv.index]]\nurl = "URL/simple"', "is not allowed"),
        ("pyproject.toml", PROJECT + '[tool.uv.sources]\ntiny = {url = "URL/t"}', "not fetched"),
        ("pyproject.toml", '[tool.poetry.dependencies]\ntiny = "^1"', "poetry export"),
        ("pyproject.toml", '[project]\ndynamic = ["dependencies"]', "uv lock"),
        ("Pipfile", "", "is not a requirements.txt"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_not_allowed_is_refused_with_no_request(
    builder, index, elsewhere, name, text, said
):
    (builder.folder.parent / "outside.txt").write_text("tiny")
    (builder.folder / "link.txt").symlink_to("../outside.txt")
    (builder.folder / "loop").symlink_to("loop")
    builder.write(name, text.replace("URL", elsewhere.url.replace("://", "://me:secret@")))
    with pytest.raises(InputError, match=said) as refusal:
        builder.lock(name)
    assert "secret" not in str(refusal.value)
    assert elsewhere.requests == index.requests == []


@pytest.mark.parametrize(
    "wanted", [{"python": "2.6"}, {"python": "3.12 x"}, {"models": ("../x",)}, {"models": ("a@",)}]
)
def test_a_malformed_python_or_model_is_refused(builder, wanted):
    with pytest.raises(InputError, match="write"):
        builder.recipe(**wanted)


def test_with_building_off_only_a_system_that_asks_for_nothing_is_taken(builder):
    builder.settings = BuildSettings(enabled=False)
    assert builder.lock().layers == ()
    with pytest.raises(InputError, match="builds no environments"):
        builder.recipe(python="3.12")


@pytest.mark.parametrize(
    ("module", "paths"), [("mine/__init__.py", (".",)), ("src/__init__.py", ("src", "."))]
)
def test_the_top_of_a_project_is_always_imported_from(builder, module, paths):
    builder.write(module, "")
    builder.write("requirements.txt", "-e .")
    assert builder.recipe("requirements.txt").import_paths == paths


@pytest.mark.parametrize(
    ("line", "pinned", "asked", "python"),
    [
        ("tiny", "3.9.18", None, "3.9"),
        ("tiny", "3.9.18", "3.10", "3.10"),
        ("tiny", "system", None, "3.12"),
        ("-e .", "", None, "3.13"),
        ("-e .", "3.14", None, "3.14"),
    ],
)
def test_requirements_get_the_projects_python(builder, line, pinned, asked, python):
    builder.write("pyproject.toml", PROJECT.replace(">=3.9", ">=3.13"))
    builder.write(".python-version", pinned)
    builder.write("deps/requirements.txt", line)
    assert builder.recipe("deps/requirements.txt", asked).conda == (f"python={python}",)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("-e .[all]", {"tiny", "more"}),
        ("-e .[Big-Models]", {"tiny", "more"}),
        ("-e ./plugin\n-e .", {"tiny"}),
    ],
    ids=["an extra of extras", "another spelling", "another project"],
)
def test_a_project_of_the_folder_and_its_extras_never_come_from_an_index(builder, lines, expected):
    extras = 'big_models = ["more"]\nall = ["Mine[big_models,all]"]\n'
    builder.write("pyproject.toml", f"{PROJECT}[project.optional-dependencies]\n{extras}")
    builder.write("plugin/pyproject.toml", '[project]\nname = "plugin"\ndependencies = ["mine>=1"]')
    builder.write("requirements.txt", lines)
    assert set(texts(builder.recipe("requirements.txt").requirements)) == expected


def test_an_extra_that_the_project_lacks_is_told(builder):
    builder.write("pyproject.toml", PROJECT)
    builder.write("requirements.txt", "-e .[gpu]")
    assert builder.recipe("requirements.txt").notes == ("The project in ./ has no extra gpu",)


def test_an_export_from_the_history_keeps_its_ranges(builder):
    specs = "- python[version='>=3.9,<3.12']\n- conda-forge::six[version='1.16.*|1.17.*']\n"
    builder.settings = BuildSettings()
    builder.write("e.yml", f"dependencies:\n{specs}prefix: /envs/x")
    assert builder.recipe("e.yml").conda == ("python>=3.9,<3.12", "six 1.16.*|1.17.*")


@pytest.mark.parametrize(
    "line",
    ["file:.", "mine @ file:.", "-e file:.#egg=mine", "-e '.'", "-e . ; os_name == 'posix'"],
)
def test_each_way_to_name_the_own_project_gives_the_same_recipe(builder, line):
    builder.write("pyproject.toml", PROJECT)
    builder.write("plain.txt", "-e .")
    builder.write("other.txt", line)
    assert builder.recipe("other.txt") == builder.recipe("plain.txt")


@pytest.mark.parametrize("lock", ["uv.lock", "poetry.lock"])
def test_a_lock_that_is_not_read_is_told(builder, lock):
    builder.write("pyproject.toml", PROJECT)
    assert builder.recipe("pyproject.toml").notes == ()
    builder.write(lock, "")
    [note] = builder.recipe("pyproject.toml").notes
    assert f"To keep those in {lock}" in note
