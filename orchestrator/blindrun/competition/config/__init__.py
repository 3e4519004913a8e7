"""competition.toml: its settings, their schema, and the file that `init` writes."""
