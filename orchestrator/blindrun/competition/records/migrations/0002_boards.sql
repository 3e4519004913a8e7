-- The basis of the scores that a board shows on a dataset. Only `rescore` moves it.
CREATE TABLE bases (
    board TEXT NOT NULL,
    dataset_id INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
    task TEXT NOT NULL,
    input_digest TEXT NOT NULL,
    gold_digest TEXT NOT NULL,
    metric TEXT NOT NULL,
    lenient INTEGER NOT NULL,
    scorer_version TEXT NOT NULL,
    PRIMARY KEY (board, dataset_id, task)
);

-- Each board starts from its oldest standing score on the input that it last scored. One that was
-- released keeps what format 1 showed: the basis of its latest released score.
CREATE TEMPORARY TABLE scored AS
SELECT * FROM run_details WHERE id IN (
    SELECT min(id) FROM run_details WHERE verdict = 'ok' AND superseded IS NULL
    GROUP BY entry_id, dataset_id, task, input_digest
);
INSERT OR IGNORE INTO bases
SELECT board, dataset_id, task, input_digest, gold_digest, metric, lenient, scorer_version
FROM scored JOIN (
    SELECT board, dataset_id, task, input_digest, max(judgement_id) FROM scored
    GROUP BY board, dataset_id, task
) USING (board, dataset_id, task, input_digest)
ORDER BY CASE disclosed WHEN 'score' THEN -judgement_id ELSE judgement_id END;
DROP TABLE scored;

-- When a board's scores were first released, and the blind set that ranked it then.
ALTER TABLE closed_boards ADD COLUMN released_at REAL;
ALTER TABLE closed_boards ADD COLUMN dataset_id INTEGER REFERENCES datasets ON DELETE SET NULL;
-- For a board with a mean, the id of each of its blind sets by name.
ALTER TABLE closed_boards ADD COLUMN mean_of TEXT;
-- Each entry's result as it was first released, so that any later change can be told.
ALTER TABLE closed_boards ADD COLUMN merits TEXT;
UPDATE closed_boards SET
    released_at = (
        SELECT min(at) FROM audit WHERE action = 'released' AND detail LIKE 'scores: %'
            AND instr(detail || ',', ' ' || closed_boards.board || ',')
    ),
    dataset_id = (
        SELECT CASE count(DISTINCT dataset_id) WHEN 1 THEN min(dataset_id) END FROM run_details
        WHERE board = closed_boards.board AND role = 'blind' AND disclosed = 'score'
    )
WHERE released;

-- competition.toml as it was last seen, so that each change reaches the audit log.
CREATE TABLE settings (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
