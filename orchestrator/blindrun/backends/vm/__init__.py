"""The `vm` backend."""
