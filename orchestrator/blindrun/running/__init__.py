"""Carrying runs out: here, in a rehearsal, or on a worker."""
