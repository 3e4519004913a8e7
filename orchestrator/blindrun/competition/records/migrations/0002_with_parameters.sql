-- The size of a system's models, and of the one that a training job made.
ALTER TABLE systems ADD COLUMN parameters TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD COLUMN parameters TEXT;
CREATE INDEX runs_of_batch ON runs (batch_id);
