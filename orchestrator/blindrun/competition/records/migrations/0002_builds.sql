-- What a system said of itself, and the environment and models that were built for it.
ALTER TABLE systems ADD COLUMN description TEXT NOT NULL DEFAULT '{}';
ALTER TABLE systems ADD COLUMN recipe_key TEXT;
ALTER TABLE systems ADD COLUMN lock TEXT;
ALTER TABLE systems ADD COLUMN mounts TEXT NOT NULL DEFAULT '[]';
ALTER TABLE systems ADD COLUMN withdrawn REAL;
ALTER TABLE attempts ADD COLUMN mounts TEXT NOT NULL DEFAULT '[]';

-- An environment or a model. `key` is the digest of its description in a lock.
CREATE TABLE layers (
    key TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    disk_size INTEGER NOT NULL
);

-- A submission that becomes a version once its environment and models are built.
CREATE TABLE builds (
    id INTEGER PRIMARY KEY,
    team_id INTEGER NOT NULL REFERENCES teams,
    digest TEXT NOT NULL,
    source BLOB,
    submission TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'ok', 'failed')),
    job_id TEXT,
    faults INTEGER NOT NULL DEFAULT 0,
    ours INTEGER NOT NULL DEFAULT 0,
    not_before REAL NOT NULL DEFAULT 0,
    lock TEXT,
    error TEXT,
    log_digest TEXT,
    system_id INTEGER REFERENCES systems
);

-- Those whose folders stay in the store. One that failed through our fault can be tried again, and
-- after a team's own mistake its next upload is small.
CREATE VIEW kept_builds AS
SELECT * FROM builds AS one WHERE state IN ('queued', 'running') OR state = 'failed' AND (
    ours OR id = (SELECT max(id) FROM builds WHERE team_id = one.team_id)
        AND json_extract(submission, '$.at') > strftime('%s', 'now') - 2 * 24 * 3600
);
