-- The role `train`, a licence, and the corpus and groups that a board over many datasets uses.
CREATE TEMPORARY TABLE earlier_datasets AS SELECT * FROM datasets;
DROP TABLE datasets;
CREATE TABLE datasets (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    tasks TEXT NOT NULL,
    language TEXT NOT NULL,
    variant TEXT,
    role TEXT NOT NULL CHECK (role IN ('train', 'dev', 'test', 'blind')),
    public INTEGER NOT NULL,
    secret BLOB NOT NULL,
    retired REAL,
    licence TEXT,
    corpus TEXT,
    grouping TEXT NOT NULL DEFAULT '[]'
);
INSERT INTO datasets (id, name, tasks, language, variant, role, public, secret, retired)
SELECT * FROM earlier_datasets;
DROP TABLE earlier_datasets;
CREATE UNIQUE INDEX dataset_names ON datasets (name) WHERE retired IS NULL;

ALTER TABLE resources ADD COLUMN licence TEXT;
CREATE TABLE team_licences (
    team_id INTEGER NOT NULL REFERENCES teams,
    licence TEXT NOT NULL,
    PRIMARY KEY (team_id, licence)
);

-- A training job is a run on a training set. `training` says what it is given, and the runs that
-- use its model name it in `training_id`. Runs that one unit of quota covers share a `batch_id`.
ALTER TABLE runs ADD COLUMN training TEXT;
ALTER TABLE runs ADD COLUMN training_id INTEGER REFERENCES runs;
ALTER TABLE runs ADD COLUMN batch_id INTEGER REFERENCES runs;
CREATE INDEX runs_of_training ON runs (training_id);
-- The licences of the resources that an attempt was given.
ALTER TABLE attempts ADD COLUMN licences TEXT NOT NULL DEFAULT '[]';

-- A folder that is put together from other stored ones. `key` is the digest of its parts' list.
CREATE TABLE compositions (
    key TEXT PRIMARY KEY,
    digest TEXT NOT NULL
);
