"""The command line: each handler parses, calls one function, and shows the result."""
