"""A competition from the preset `labels` or `program`, driven in this process."""

import shlex

from blindrun.competition.access import local_organizer
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.teams.teams import add_team
from support.contest import Contest

ORGANIZER = local_organizer()


class OwnContest(Contest):
    """Its datasets are `dev` and `blind`. `files` are written into its folder before the import."""

    def __init__(self, root, preset="program", files=None, edit=()):
        self.root, self.folder, self.tokens, self.warnings = root, root / "comp", {}, []
        self.comp = create_competition(self.folder, preset)
        [self.board] = self.comp.config.boards
        self.write(files or {})
        if edit:
            self.edit(*edit)
        for role in ("dev", "blind"):
            [source] = self.folder.glob(f"data/{role}*")
            added = add_dataset(self.comp, ORGANIZER, role, source, tasks=(self.board,), role=role)
            self.warnings += added.warnings

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).write_text(text)

    def edit(self, old, new):
        file = self.folder / "competition.toml"
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
        self.comp = Competition(self.folder)

    def enter(self, team, system=None, *, writes=None):
        """One of the preset's systems, or one that `writes` these files, with printf."""
        self.tokens[team] = add_team(self.comp, ORGANIZER, team).token
        folder, command = self.folder / "systems" / (system or "vowels"), ""
        for name, text in (writes or {}).items():
            command += f"printf {shlex.quote(text)} > $outputDir/{name};"
        request = EntryRequest(boards=(self.board,), command=command)
        submit(self.comp, ORGANIZER, "sys", team, Origin("folder", str(folder)), request)

    def standing(self, actor=ORGANIZER, dataset=None):
        return super().standing(actor, self.board, dataset)

    def scores(self):
        return {row.team: row.score for row in self.standing().rows}
