-- The switches of its task's input that a version of a dataset cannot serve.
ALTER TABLE dataset_versions ADD COLUMN lacks TEXT NOT NULL DEFAULT '[]';
