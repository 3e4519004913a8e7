"""The commands that score files, and what the `blindrun` command shares with them."""
