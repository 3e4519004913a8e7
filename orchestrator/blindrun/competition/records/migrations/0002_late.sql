-- An entry made after its board's release, and every run of one. Neither bears on a ranking.
ALTER TABLE entries ADD COLUMN late INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN late INTEGER NOT NULL DEFAULT 0;
-- What had changed between a hidden run and the release of its score.
ALTER TABLE runs ADD COLUMN changes_at_release TEXT;

-- Whether its team agrees that a public archive holds it.
ALTER TABLE systems ADD COLUMN shared INTEGER NOT NULL DEFAULT 0;
