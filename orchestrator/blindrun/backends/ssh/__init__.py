"""The `ssh` backend."""
