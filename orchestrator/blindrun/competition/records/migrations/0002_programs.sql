-- Each frozen version of a task's scoring program. The one that was adopted last is in force.
CREATE TABLE programs (
    id INTEGER PRIMARY KEY,
    task TEXT NOT NULL,
    digest TEXT NOT NULL,
    command TEXT NOT NULL,
    recipe_key TEXT,
    lock TEXT,
    environment_digest TEXT,
    adopted REAL
);
