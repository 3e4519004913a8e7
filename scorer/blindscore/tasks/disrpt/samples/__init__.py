"""Made-up, model-labelled corpora for `demo`."""
