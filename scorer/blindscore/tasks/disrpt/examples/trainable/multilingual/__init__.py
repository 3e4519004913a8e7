"""One model for each DISRPT task, over all corpora."""
