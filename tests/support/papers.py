"""A CoNLL board with a test set beside its blind one, and typesetting in one column of a paper."""

import re
import subprocess

from click.testing import CliRunner

from blindrun.cli.main import cli
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.teams.teams import add_team
from support.contest import ORGANIZER, UnsandboxedContest, as_prediction
from support.reports import pdf_text

TEST_SIZE = 12
ANSWERS = {"ada": (8, 1), "bo": (5, 6)}
"""How many relations a team gets exactly right, and how many more with one token missing."""

_ONE_COLUMN = r"""\documentclass[11pt]{article}
\usepackage{times,booktabs,tabularx,CJKutf8}
\usepackage[T1]{fontenc}
\setlength{\textwidth}{7.7cm}\setlength{\parindent}{0pt}\setlength{\hfuzz}{0pt}
\pagestyle{empty}
\begin{document}
\input{table.tex}
\end{document}
"""


class Overview(UnsandboxedContest):
    """The test set `wsj` is the first TEST_SIZE relations of the blind gold."""

    def __init__(self, root):
        super().__init__(root)
        test = self.corrected(lambda gold: gold.__delitem__(slice(TEST_SIZE, None)))
        add_dataset(self.comp, ORGANIZER, "wsj", test, tasks=("conll16",), role="test")
        for team, (right, near) in ANSWERS.items():
            lines = list(map(as_prediction, self.gold()[: right + near]))
            for line in lines[right:]:
                max(line["Arg1"]["TokenList"], line["Arg2"]["TokenList"], key=len).pop()
            add_team(self.comp, ORGANIZER, team, affiliation=f"{team.title()} & Co. University")
            self.submit(team, lines=lines)
        self.run("blind")


def command(folder, *arguments, status=0):
    """In this process. An InputError is the result's `exception`."""
    done = CliRunner().invoke(cli, ["-C", str(folder), *map(str, arguments)])
    assert done.exit_code == status, (done.output, done.exception)
    return done


def in_one_column(latex, folder):
    """Its text, as set in 7.7 cm of 11 pt Times, and what stuck out or was dropped."""
    (folder / "table.tex").write_text(latex, encoding="utf-8")
    (folder / "paper.tex").write_text(_ONE_COLUMN)
    arguments = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    log = (folder / "paper.log").read_text(errors="replace")
    assert "utmr8a" in log.replace("\n", ""), "Times was not used"
    faults = re.findall("Missing character.*|Overfull.*|.*too narrow.*", log)
    return pdf_text(folder / "paper.pdf"), faults
