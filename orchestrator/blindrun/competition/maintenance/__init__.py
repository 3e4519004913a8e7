"""Checking a competition's folder, backing it up and restoring it."""
