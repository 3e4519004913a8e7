-- Times are seconds since 1970, UTC. A digest names an object in the store.

CREATE TABLE teams (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    folded TEXT NOT NULL UNIQUE,
    contact TEXT NOT NULL DEFAULT '',
    affiliation TEXT NOT NULL DEFAULT '',
    extension REAL,
    disqualified TEXT,
    created REAL NOT NULL
);

CREATE TABLE tokens (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL CHECK (role IN ('organizer', 'team', 'worker')),
    name TEXT NOT NULL,
    team_id INTEGER REFERENCES teams,
    created REAL NOT NULL,
    revoked REAL
);

CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    token_id INTEGER NOT NULL REFERENCES tokens,
    expires REAL NOT NULL
);

CREATE TABLE workers (
    token_id INTEGER PRIMARY KEY REFERENCES tokens,
    offer TEXT NOT NULL,
    seen REAL NOT NULL
);

CREATE TABLE grants (
    id INTEGER PRIMARY KEY,
    team_id INTEGER NOT NULL REFERENCES teams,
    quota TEXT NOT NULL CHECK (quota IN ('dev', 'hidden')),
    board TEXT,
    amount INTEGER NOT NULL
);

CREATE TABLE datasets (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    tasks TEXT NOT NULL,
    language TEXT NOT NULL,
    variant TEXT,
    role TEXT NOT NULL CHECK (role IN ('dev', 'test', 'blind')),
    public INTEGER NOT NULL,
    secret BLOB NOT NULL,
    retired REAL
);
CREATE UNIQUE INDEX dataset_names ON datasets (name) WHERE retired IS NULL;

CREATE TABLE dataset_versions (
    id INTEGER PRIMARY KEY,
    dataset_id INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
    number INTEGER NOT NULL,
    digest TEXT NOT NULL,
    source BLOB NOT NULL,
    contents TEXT NOT NULL,
    created REAL NOT NULL,
    UNIQUE (dataset_id, number)
);

CREATE TABLE inputs (
    id INTEGER PRIMARY KEY,
    version_id INTEGER NOT NULL REFERENCES dataset_versions ON DELETE CASCADE,
    task TEXT NOT NULL,
    options TEXT NOT NULL,
    digest TEXT NOT NULL,
    id_key TEXT NOT NULL,
    scorer_version TEXT NOT NULL,
    UNIQUE (version_id, task, options)
);

CREATE TABLE resources (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    language TEXT NOT NULL,
    checksum TEXT NOT NULL,
    size INTEGER NOT NULL,
    about TEXT NOT NULL,
    source BLOB NOT NULL,
    UNIQUE (name, language)
);

-- The folder that `$resources` names, as of each change. The latest row of a language holds.
CREATE TABLE resource_folders (
    id INTEGER PRIMARY KEY,
    language TEXT NOT NULL,
    digest TEXT NOT NULL
);

CREATE TABLE systems (
    id INTEGER PRIMARY KEY,
    team_id INTEGER NOT NULL REFERENCES teams,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    kind TEXT NOT NULL,
    digest TEXT NOT NULL,
    size INTEGER NOT NULL,
    frozen INTEGER NOT NULL,
    host TEXT,
    source BLOB,
    declaration TEXT NOT NULL,
    created REAL NOT NULL,
    UNIQUE (team_id, name, version)
);

-- A team has one place on a board, slot ''. Each baseline has its own, named after its system.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    system_id INTEGER NOT NULL REFERENCES systems,
    board TEXT NOT NULL,
    slot TEXT NOT NULL,
    command TEXT NOT NULL,
    declaration TEXT NOT NULL,
    created REAL NOT NULL
);
CREATE INDEX entries_of_board ON entries (board);

CREATE TABLE finals (
    team_id INTEGER NOT NULL REFERENCES teams,
    board TEXT NOT NULL,
    slot TEXT NOT NULL,
    entry_id INTEGER REFERENCES entries,
    state TEXT NOT NULL CHECK (state IN ('named', 'fixed', 'reopened')),
    PRIMARY KEY (team_id, board, slot)
);

CREATE TABLE closed_boards (
    board TEXT PRIMARY KEY,
    released INTEGER NOT NULL
);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    entry_id INTEGER NOT NULL REFERENCES entries,
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    task TEXT NOT NULL,
    backend TEXT NOT NULL,
    limits TEXT NOT NULL,
    allow_unisolated INTEGER NOT NULL,
    charged_to TEXT CHECK (charged_to IN ('quota', 'grant')),
    created REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued'
        CHECK (state IN ('queued', 'running', 'finished', 'cancelled')),
    verdict TEXT,
    obstacle TEXT,
    not_before REAL NOT NULL DEFAULT 0,
    cancelling INTEGER NOT NULL DEFAULT 0,
    disclosed TEXT CHECK (disclosed IN ('status', 'score')),
    superseded TEXT,
    note TEXT
);
CREATE INDEX runs_of_entry ON runs (entry_id);
CREATE INDEX runs_in_state ON runs (state);

CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    job_id TEXT NOT NULL UNIQUE,
    worker_id INTEGER REFERENCES tokens,
    input_id INTEGER NOT NULL REFERENCES inputs,
    resources_digest TEXT,
    isolated INTEGER NOT NULL,
    started REAL NOT NULL,
    heartbeat REAL NOT NULL,
    ended REAL,
    ending TEXT CHECK (ending IN ('finished', 'fault', 'interrupted', 'cancelled')),
    outcome TEXT,
    output_digest TEXT,
    log_digest TEXT
);
CREATE INDEX attempts_of_run ON attempts (run_id);
CREATE INDEX attempts_of_worker ON attempts (worker_id);
CREATE UNIQUE INDEX one_open_attempt ON attempts (run_id) WHERE ended IS NULL;
CREATE UNIQUE INDEX one_result ON attempts (run_id) WHERE ending = 'finished';

-- An output, read and scored against one version of the gold. `scores` has every metric.
CREATE TABLE judgements (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    input_id INTEGER NOT NULL REFERENCES inputs,
    gold_digest TEXT NOT NULL,
    metric TEXT NOT NULL,
    lenient INTEGER NOT NULL,
    read_limits TEXT NOT NULL,
    scorer_version TEXT NOT NULL,
    value REAL,
    answers_digest TEXT,
    created REAL NOT NULL,
    problems TEXT NOT NULL,
    scores TEXT NOT NULL
);
CREATE INDEX judgements_of_run ON judgements (run_id);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    detail TEXT NOT NULL
);

CREATE TRIGGER audit_is_not_updated BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_is_not_deleted BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER judgements_are_not_updated BEFORE UPDATE ON judgements
BEGIN SELECT RAISE(ABORT, 'scores are append-only'); END;
CREATE TRIGGER judgements_are_not_deleted BEFORE DELETE ON judgements
BEGIN SELECT RAISE(ABORT, 'scores are append-only'); END;
CREATE TRIGGER ended_attempts_are_not_updated BEFORE UPDATE ON attempts WHEN OLD.ended IS NOT NULL
BEGIN SELECT RAISE(ABORT, 'attempts are append-only'); END;
CREATE TRIGGER attempts_are_not_deleted BEFORE DELETE ON attempts
BEGIN SELECT RAISE(ABORT, 'attempts are append-only'); END;

CREATE VIEW entry_details AS
SELECT entries.*, systems.team_id, teams.name AS team, teams.disqualified, systems.name AS system,
    systems.version, systems.kind, systems.digest AS system_digest, systems.frozen, systems.host
FROM entries JOIN systems ON systems.id = entries.system_id JOIN teams ON teams.id = systems.team_id;

-- Each run with its latest attempt and its latest judgement.
CREATE VIEW run_details AS
SELECT runs.*, e.board, e.slot, e.command, e.team_id, e.team, e.system, e.version, e.kind,
    e.system_digest, e.frozen, e.host, datasets.name AS dataset, datasets.role, datasets.language,
    a.id AS attempt_id, a.job_id, a.isolated, a.output_digest, a.log_digest,
    inputs.digest AS input_digest, j.id AS judgement_id, j.gold_digest, j.metric, j.lenient,
    j.scorer_version, j.value
FROM runs
JOIN entry_details AS e ON e.id = runs.entry_id
JOIN datasets ON datasets.id = runs.dataset_id
LEFT JOIN attempts AS a ON a.id = (SELECT max(id) FROM attempts WHERE run_id = runs.id)
LEFT JOIN inputs ON inputs.id = a.input_id
LEFT JOIN judgements AS j ON j.id = (SELECT max(id) FROM judgements WHERE run_id = runs.id);
