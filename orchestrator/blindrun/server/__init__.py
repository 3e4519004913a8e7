"""The API and the pages. A handler parses, calls `competition` with the Actor, and shows."""
