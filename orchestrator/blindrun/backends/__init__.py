"""The places where a system can run."""
