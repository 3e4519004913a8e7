-- A team's folders in the store, and the distinct files in them. Both follow from systems and builds.
CREATE TABLE team_folders (
    team_id INTEGER NOT NULL REFERENCES teams,
    digest TEXT NOT NULL,
    structure_size INTEGER NOT NULL,
    PRIMARY KEY (team_id, digest)
) WITHOUT ROWID;

CREATE TABLE team_files (
    team_id INTEGER NOT NULL REFERENCES teams,
    key TEXT NOT NULL,
    size INTEGER NOT NULL,
    PRIMARY KEY (team_id, key)
) WITHOUT ROWID;

-- A folder whose manifest has come, and that is not yet submitted.
CREATE TABLE uploads (
    team_id INTEGER NOT NULL REFERENCES teams,
    digest TEXT NOT NULL,
    began REAL NOT NULL,
    active REAL NOT NULL,
    PRIMARY KEY (team_id, digest)
);

CREATE TABLE storage_grants (
    id INTEGER PRIMARY KEY,
    team_id INTEGER NOT NULL REFERENCES teams,
    amount INTEGER NOT NULL
);
