-- Scores by partial match, kept to save time. Any row may be deleted.
CREATE TABLE partial_scores (
    judgement_id INTEGER NOT NULL REFERENCES judgements (id),
    cutoff REAL NOT NULL,
    scores TEXT NOT NULL,
    PRIMARY KEY (judgement_id, cutoff)
);
