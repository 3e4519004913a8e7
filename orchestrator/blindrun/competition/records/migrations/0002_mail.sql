-- Mail, to one address a row. It holds no secret: a sign-in link is made as its mail is sent.
-- `topic` marks mail of which a team gets only so much.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    team_id INTEGER REFERENCES teams,
    address TEXT NOT NULL,
    topic TEXT,
    subject TEXT NOT NULL,
    body TEXT NOT NULL,
    signs_in INTEGER NOT NULL,
    message_id TEXT NOT NULL,
    created REAL NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    not_before REAL NOT NULL DEFAULT 0,
    sent REAL
);
CREATE INDEX unsent_mail ON outbox (not_before) WHERE sent IS NULL;
CREATE INDEX mail_by_topic ON outbox (topic, team_id);

CREATE TABLE sign_in_links (
    hash TEXT PRIMARY KEY,
    token_id INTEGER NOT NULL REFERENCES tokens,
    expires REAL NOT NULL
);

ALTER TABLE teams ADD COLUMN mail_failures INTEGER NOT NULL DEFAULT 1;
