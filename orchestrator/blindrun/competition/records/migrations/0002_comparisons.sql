-- The intervals and tests of rankings, kept to save time. Any row may be deleted.
CREATE TABLE comparisons (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    size INTEGER NOT NULL,
    comparison TEXT NOT NULL
);
