"""Working with a competition through its server."""
