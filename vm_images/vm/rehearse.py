#!/usr/bin/python3 -I
"""Run your command on the dev data as a blind run will, and score it if you may see the labels.

It gets a run's paths and variables, starts in /root, has no network, and finds /data empty.
Unlike a run, it has all of this VM's memory, and what it writes to this VM's disk stays.
"""

# This is `blindrun-try` in a team's VM. It needs only the standard library of Python 3.8.
import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
OUTPUTS = Path("/run/blindrun/outputs")
SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# What prepare.sh lays out for a run. The shell stays, so that the command is not process 1.
LAY_OUT = """
set -e
[ -z "$own_network" ] || ip link set lo up
mkdir -p /blindrun
mount -t tmpfs -o mode=755 blindrun /blindrun
cd /blindrun
mkdir input output resources home system
mount --bind -o ro "$input" input
mount --bind "$output" output
[ -z "$resources" ] || mount --bind -o ro "$resources" resources
for folder in /data /run/blindrun; do mount -t tmpfs -o ro empty $folder; done
umask 022
cd "$start"
env -i "$@"
exit $?
"""


def main():
    rehearsals = json.loads((TOOLS / "plan.json").read_bytes())
    boards = list(dict.fromkeys(one["board"] for one in rehearsals))
    parser = argparse.ArgumentParser(prog="blindrun-try", description=__doc__)
    parser.add_argument("--command", required=True, help="as for `submit`, in single quotes")
    parser.add_argument("--board", choices=boards, required=len(boards) > 1)
    parser.add_argument("--dataset", help="one dev set; by default, each that the board has")
    parser.add_argument(
        "--keep-network",
        action="store_true",
        help="stay in this VM's network, to reach a service that /etc/rc.local has started",
    )
    if not rehearsals:
        parser.error("this VM has no dev set; if there is one now, stop and start the VM")
    options = parser.parse_args()
    of_board = [one for one in rehearsals if options.board in (None, one["board"])]
    chosen = [one for one in of_board if options.dataset in (None, one["dataset"])]
    if not chosen:
        known = ", ".join(one["dataset"] for one in of_board)
        parser.error(f"the board has no dev set {options.dataset!r}, only {known}")
    if os.geteuid() != 0:
        parser.error("a run is root's, so run this as root")
    if os.access("/etc/rc.local", os.X_OK) and not options.keep_network:
        say("To reach a service that /etc/rc.local has started, add --keep-network.")
    shutil.rmtree(OUTPUTS, ignore_errors=True)
    passed = [rehearse(one, options.command, options.keep_network) for one in chosen]
    return 0 if all(passed) else 1


def rehearse(plan, command, keep_network):
    say(f"Running on {plan['dataset']}, for {plan['board']}.")
    folder = OUTPUTS / plan["dataset"]
    folder.mkdir(parents=True)
    start = time.monotonic()
    try:
        status = run(plan, command, folder, keep_network)
    except subprocess.TimeoutExpired:
        return fail("time_limit", f"it took over {plan['seconds']:g} s")
    if status != 0:
        return fail("crashed", f"it exited with status {status}")
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    if sum(path.stat().st_size for path in files) > plan["output_size"]:
        return fail("output_limit", f"it wrote over {plan['output_size']:,} bytes to $outputDir")
    outputs = [folder / name for name in plan["output_names"] if folder / name in files]
    if files and not plan["output_names"]:
        outputs = [folder]
    if not outputs:
        wanted = " or ".join(plan["output_names"]) or "file"
        return fail("no_output", f"it wrote no {wanted} to $outputDir")
    say(f"It took {time.monotonic() - start:.1f} s, and wrote {outputs[0]}.")
    return judge(plan, outputs[0])


def run(plan, command, output, keep_network):
    namespaces = ["--mount", "--pid", "--mount-proc", *([] if keep_network else ["--net"])]
    variables = [f"{name}={value}" for name, value in plan["variables"].items()]
    script = ["sh", "-c", LAY_OUT, "blindrun-try", *variables, "/bin/sh", "-c", command]
    return subprocess.run(
        ["unshare", *namespaces, "--kill-child", *script],
        env={
            "PATH": SEARCH_PATH,
            "input": plan["input"],
            "output": str(output),
            "resources": plan["resources"] or "",
            "start": plan["variables"]["inputRun"],
            "own_network": "" if keep_network else "yes",
        },
        stdin=subprocess.DEVNULL,
        timeout=plan["seconds"],
    ).returncode


def judge(plan, output):
    """False only if the output is known to be invalid."""
    if not plan["has_scorer"]:
        return unjudged(f"the task {plan['task']} is the organizer's own, and is not in this VM")
    if sys.version_info < tuple(plan["oldest_python"]):
        return unjudged(f"the scorer needs a newer Python than {sys.executable}")
    sys.path.insert(0, str(TOOLS))
    # Last, so that a copy which the team installs for this Python takes its place.
    sys.path.append(str(TOOLS / "compiled"))
    try:
        from rehearse_score import report

        lines, is_valid = report(plan, output)
    except ImportError as error:
        package = (error.name or "msgspec").partition(".")[0]
        remedy = f"{sys.executable} -m pip install --upgrade {package}"
        return unjudged(f"the scorer needs {package}. Run `{remedy}`, and try again")
    say("\n".join(lines))
    return is_valid or fail("invalid_output", "a run would get no score")


def unjudged(reason):
    say(f"The output was neither checked nor scored: {reason}.")
    say("A dev run of your submission does both.")
    return True


def fail(verdict, reason):
    say(f"{verdict}: {reason}.")
    return False


def say(text):
    print(text, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
