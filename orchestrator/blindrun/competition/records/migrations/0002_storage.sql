-- What a system counts against team_storage. For those stored earlier, only their bytes are known.
ALTER TABLE systems ADD COLUMN disk_size INTEGER NOT NULL DEFAULT 0;
UPDATE systems SET disk_size = size;
