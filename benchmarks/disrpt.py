"""Time `score` for DISRPT as a whole process, beside one that only splits the same files' lines.

python benchmarks/disrpt.py [--repeats N] [--release FOLDER]

Without a release's data/ folder, it makes up one of 27 corpora. The gold is its own output.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from random import Random

from scoring import BLINDRUN, ratio_row, row, side_by_side

from blindscore.registry import preset_named
from blindscore.tasks.disrpt.rows import LABELS

BASELINE = [
    sys.executable,
    "-c",
    "import sys\n"
    "for name in sys.argv[1:]:\n"
    "    for line in open(name, encoding='utf-8'):\n"
    "        line.split('\\t')",
]
HEADER = (
    "doc unit1_toks unit2_toks unit1_txt unit2_txt u1_raw u2_raw s1_toks s2_toks "
    "unit1_sent unit2_sent dir rel_type orig_label label"
)
TARGET = 3
# About the sizes of real test sets, in documents of 1,000 words. The largest is like the PDTB's.
DOCUMENTS = [55, 30, 30, *[18] * 6, *[7] * 18]


def write_release(folder: Path) -> Path:
    random = Random(0)
    for number, size in enumerate(DOCUMENTS):
        is_pdtb = number % 2 == 0
        corpus = f"eng.{'pdtb' if is_pdtb else 'rst'}.c{number}"
        begin, other = ("Conn=B-conn", "Conn=O") if is_pdtb else ("Seg=B-seg", "Seg=O")
        files = {"tok": [], "conllu": [], "rels": [HEADER.replace(" ", "\t")]}
        for document in range(size):
            for kind in ("tok", "conllu"):
                files[kind].append(f"# newdoc id = d{document}")
            for start in range(0, 1000, 20):
                forms = [f"wörd{random.randrange(5000)}" for _ in range(20)]
                files["conllu"].append(f"# text = {' '.join(forms)}")
                for index, form in enumerate(forms, 1):
                    tag = begin if random.random() < 0.08 else other
                    files["tok"].append("\t".join((str(start + index), form, *"_" * 7, tag)))
                    syntax = (form, "NOUN", "NN", "Number=Sing", "1", "nmod", "_")
                    files["conllu"].append("\t".join((str(index), form, *syntax, tag)))
                files["conllu"].append("")
                units = (f"{start + 1}-{start + 10}", f"{start + 11}-{start + 20}")
                texts = (" ".join(forms[:10]), " ".join(forms[10:])) * 2
                sentences = (*[f"{start + 1}-{start + 20}"] * 2, *[" ".join(forms)] * 2)
                answers = ("1>2", "implicit", "_", random.choice(LABELS))
                files["rels"].append(
                    "\t".join((f"d{document}", *units, *texts, *sentences, *answers))
                )
        (folder / corpus).mkdir(parents=True)
        for kind, lines in files.items():
            (folder / corpus / f"{corpus}_test.{kind}").write_bytes("\n".join(lines).encode())
    return folder


def time_release(release: Path, scratch: Path, repeats: int) -> None:
    tests = [one for one in preset_named("disrpt").find_datasets(release) if one.role == "blind"]
    for task, kind in (("disrpt-seg", "tok"), ("disrpt-conn", "conllu"), ("disrpt-rel", "rels")):
        files = [one.path.with_suffix(f".{kind}") for one in tests if task in one.tasks]
        outputs = scratch / kind
        outputs.mkdir()
        for file in files:
            (outputs / file.name).symlink_to(file.resolve())
        largest = max(files, key=lambda file: file.stat().st_size)
        score = [*BLINDRUN, "score", "--task", task]
        one_base, one, all_base, whole, *each = side_by_side(
            repeats,
            [*BASELINE, largest, largest],
            [*score, largest, largest],
            [*BASELINE, *files, *files],
            [*score, release, outputs],
            *([*BASELINE, file, file] for file in files),
        )
        size = f"{largest.stat().st_size / 2**20:.1f} MB"
        ratio_row(f"`{task}`, one .{kind} of {size}", one, one_base, TARGET)
        folder = f"`{task}`, a folder of {len(files)}"
        ratio_row(f"{folder}, against one process", whole, all_base, TARGET)
        apart = all_base._replace(seconds=sum(cost.seconds for cost in each))
        ratio_row(f"{folder}, against a process for each", whole, apart, TARGET)
    bare, started = side_by_side(repeats, BASELINE, [*BLINDRUN, "score", "--help"])
    row("Start-up: `score --help`", started, f"the baseline's is {bare.seconds:.2f} s", "", None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--release", type=Path)
    arguments = parser.parse_args()
    print("| Work | Time | Memory | Result | Target | |\n|---|---:|---:|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        time_release(
            arguments.release or write_release(scratch / "data"), scratch, arguments.repeats
        )


if __name__ == "__main__":
    main()
