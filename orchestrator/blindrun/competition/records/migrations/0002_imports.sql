-- Whether it came from another competition's archive, and not from its team.
ALTER TABLE systems ADD COLUMN imported INTEGER NOT NULL DEFAULT 0;
