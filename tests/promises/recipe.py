"""A small competition on the demo's made-up data, made with the commands that users have."""

import json
from collections import defaultdict
from contextlib import chdir
from pathlib import Path
from shlex import split

from click.testing import CliRunner

from blindrun.cli.main import cli
from support.command import blindrun_json
from support.server import serving

SETTINGS = """\
format = 1
name = "A made-up task"
backend = "sandbox"

[rules]
deadline = "2099-04-24 23:59 AoE"
hidden_attempts = 1

[boards.main]
task = "conll16"
language = "en"
track = "closed"

[boards.copa]
task = "copa"
language = "en"
limits = { time = "10 min" }
"""
PARSE = """--command 'python3 -m discourse.parse "$language" "$inputDataset" "$outputDir"'"""
ADJACENT = """--command 'python3 adjacent.py "$language" "$inputDataset" "$outputDir"'"""
FIRST = """--command 'env; python3 first.py "$inputDataset" "$outputDir"'"""
INVALID = """--command 'echo "{}" > "$outputDir/output.json"'"""
BOTH = "--task conll16 --task conll16-sense --language en"


def ask(*arguments):
    """A command's JSON. It runs in this process, as a hundred start-ups would take a minute."""
    words = [*map(str, arguments), "--format", "json"]
    result = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert result.exit_code == 0, f"{words}\n{result.output}"
    return json.loads(result.stdout)


class Organizer:
    """Works on `contest` in the current folder, and keeps all that each command printed."""

    def __init__(self, via=ask):
        self.via, self.printed = via, defaultdict(list)

    def __call__(self, command, arguments="", via=None, folder="contest", **options):
        where = ["-C", folder] if folder else []
        result = (via or self.via)(*where, *command.split(), *split(arguments), **options)
        self.printed[command].append(result)
        return result


def make_competition(do, samples):
    """Gives the tokens. `samples` has `en-dev` and `en-blind`, and the same with `.jsonl`."""
    do("init", "contest")
    Path("contest/competition.toml").write_text(SETTINGS)
    do("dataset add", f"dev {samples}/en-dev {BOTH} --role dev")
    do("dataset add", f"blind {samples}/en-blind {BOTH} --role blind")
    do("dataset add", f"copa-dev {samples}/en-dev.jsonl --task copa --role dev --public")
    do("dataset add", f"copa-blind {samples}/en-blind.jsonl --task copa --role blind")
    Path("clusters.txt").write_text("0110\tbridge\n0111\tferry\n")
    do("resource add", "clusters clusters.txt --language en --about 'Word clusters'")

    tokens = {}
    for team in ("alpha", "Bêta", "gamma", "delta", "baselines"):
        about = "--contact team@example.org --affiliation 'Université 示例'"
        tokens[team] = do("team add", f"{team} {about}")["token"]
    tokens["revoked"], tokens["Bêta"] = tokens["Bêta"], do("team token", "Bêta")["token"]
    tokens["organizer"] = do("token add", "chair")["token"]
    tokens["worker"] = do("worker add", "bench")["token"]
    do("team grant", "alpha --dev-runs 5")
    do("team grant", "Bêta --hidden-attempts 1 --board main")

    for example in ("rule-parser", "adjacent-sentences", "always-first"):
        do("example", f"{example} {example}")
    parser = f"--board main --folder rule-parser {PARSE} --data train"
    adjacent = "--board main --folder adjacent-sentences"
    do("submit", f"parser --team alpha {parser} --tool Rules=https://example.org/rules")
    Path("rule-parser/NOTES").write_text("The second version.\n")
    do("submit", f"parser --team alpha {parser} --data clusters")
    do("final", "alpha/parser@1")
    do("submit", f"crash --team Bêta {adjacent} --command 'echo Ça casse; exit 3'")
    do("submit", f"invalid --team gamma {adjacent} {INVALID}")
    do("submit", f"copy --team delta {adjacent} {ADJACENT}")
    do("submit", f"adjacent --team baselines {adjacent} {ADJACENT} --baseline")
    do("submit", f"first --team alpha --board copa --folder always-first {FIRST}")
    do("enter", f"alpha/first@1 --board copa {FIRST} --data train")

    for dataset in ("dev", "copa-dev", "copa-blind", "blind"):
        do("run", f"--dataset {dataset} --jobs 2", blindrun_json)
    hidden = {run["team"]: run["id"] for run in do("runs", "--dataset blind")}
    do("note", f"{hidden['Bêta']} 'It ended with status 3.'")
    do("supersede", f"{hidden['alpha']} --reason 'The machine was busy.'")
    do("run", "--dataset blind --team alpha", blindrun_json)
    do("team disqualify", "delta --reason 'It handed in the baseline.'")
    do("team extend", "gamma --until '2099-04-26 23:59 AoE'")

    gold = Path(samples, "en-blind/relations.json")
    gold.write_text(gold.read_text().replace("Comparison.Contrast", "Comparison.Concession", 1))
    do("dataset update", f"blind {samples}/en-blind")
    do("rescore")
    do("release", "--board main --early")
    do("run", "--dataset dev --team alpha --again --no-wait")
    do("run", "--dataset copa-dev --again --no-wait")
    return tokens


def use_other_commands(do, samples):
    """The rest of those that print JSON and need no VM, host or image."""
    dev, output = f"{samples}/en-dev", "output.json"
    do("try", f"{dev} --folder rule-parser {PARSE} --save-output {output}", blindrun_json)
    Path("other.json").write_text("".join(Path(output).read_text().splitlines(True)[1:]))
    do("validate", f"{output} --data {dev}")
    do("score", f"{dev} {output}")
    do("compare", f"{dev} {output} other.json")
    do("errors", f"{dev} {output} --out errors.html")
    do("example")
    do("doctor", via=blindrun_json, status=None)
    do("demo", "demo --preset copal-id", blindrun_json, folder=None)
    golds = sorted(Path("demo/samples").glob("*dev*"))
    for number, gold in enumerate(golds):
        save = f"--save-output {number}.json"
        do("try", f"{gold} --task copal-id --folder always-first {FIRST} {save}", blindrun_json)
    do("gap", f"{golds[0]} 0.json {golds[1]} 1.json --task copal-id")

    for view in views("contest"):
        command, _, arguments = view.partition(": ")
        do(command, arguments)
    do("run", "--dataset dev --again --dry-run")
    do("cancel", str(max(run["id"] for run in do("runs"))))
    do("report", "--out report")
    do("backup", "backup.tar.gz")
    do("restore", "backup.tar.gz restored")
    Path("teams.csv").write_text("team,email\nepsilon,team@example.org\nalpha,\n")
    do("team import", "teams.csv")
    do("team reinstate", "delta --reason 'It was a mistake.'")
    do("reopen", "Bêta --board main --reason 'A path was wrong.'")
    do("dataset export-input", "copa-dev input")
    do("dataset remove", "copa-dev --force")
    do("resource remove", "clusters --language en")
    do("worker remove", "bench")
    do("token revoke", "1")
    do("vm list")
    do("host list")
    token = do("token add", "deputy")["token"]
    with serving("contest", "--jobs", 0) as server:
        do("login", f"{server.url} --token {token}", folder=None)
        do("logout", folder=None)


def views(folder):
    """The commands that show what a competition holds, each as `COMMAND: ARGUMENTS`."""
    runs = blindrun_json("-C", folder, "runs")
    return [
        *("runs", "systems", "audit", "verify", "rank", "rank: --dataset dev"),
        *(f"{noun} list" for noun in ("team", "token", "worker", "dataset", "resource")),
        *(f"show: {run['id']}" for run in runs),
        *(f"logs: {run['id']}" for run in runs if run["state"] == "finished"),
    ]


def show(folder, view, via=ask):
    return via("-C", folder, *view.replace(":", "").split())


def tour(folder, samples):
    """What every command prints, by command, with `folder` as the working folder."""
    with chdir(folder):
        do = Organizer()
        make_competition(do, samples)
        use_other_commands(do, samples)
    return do.printed
