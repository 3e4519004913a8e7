"""An organizer's own task that is changed while the competition goes on."""

from blindrun.competition.data.importing import update_dataset
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from support.command import blindrun
from support.contest import UnsandboxedContest
from support.own_tasks import ORGANIZER, OwnContest

SCRIPT = "scoring_program/scoring.py"


REFERENCE = "data/blind/reference_data/syllables.txt"


class EditedContest(OwnContest):
    """Its systems run with no sandbox, and it has short ways to change its files."""

    finish = UnsandboxedContest.finish

    def change(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new, 1)})

    def update(self, name):
        [source] = self.folder.glob(f"data/{name}*")
        update_dataset(self.comp, ORGANIZER, name, source)

    def enter_again(self, team, system, name="sys", boards=None):
        origin = Origin("folder", str(self.folder / "systems" / system))
        request = EntryRequest(boards=boards or (self.board,))
        submit(self.comp, ORGANIZER, name, team, origin, request)

    def command(self, *arguments, **options):
        return blindrun("-C", self.folder, *arguments, **options)

    def notes(self):
        return " ".join(self.standing().notes)
