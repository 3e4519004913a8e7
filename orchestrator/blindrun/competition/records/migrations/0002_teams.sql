-- A removed team keeps its row, so that no other team ever gets its id.
ALTER TABLE teams ADD COLUMN removed REAL;

-- Each text of the terms that somebody has accepted, under its SHA-256.
CREATE TABLE terms (
    digest TEXT PRIMARY KEY,
    text TEXT NOT NULL
);

-- A request to take part. Its terms were accepted when it was made. `hash` is that of its link's
-- secret, and `token_hash` that of the token which the link shows once it is approved.
CREATE TABLE registrations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash TEXT NOT NULL UNIQUE,
    token_hash TEXT NOT NULL,
    team TEXT NOT NULL,
    email TEXT NOT NULL,
    affiliation TEXT NOT NULL,
    terms TEXT REFERENCES terms,
    created REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'approved', 'rejected')),
    decided REAL,
    reason TEXT NOT NULL DEFAULT '',
    team_id INTEGER REFERENCES teams
);
