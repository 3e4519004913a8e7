"""The CoNLL-2016 shared task on shallow discourse parsing, in English and Chinese."""
