"""The `sandbox` backend."""
