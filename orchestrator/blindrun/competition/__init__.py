"""The competition's records and rules.

The command line, the API, the pages and the downloads all call these functions. Each takes the
Actor on whose behalf it works, and returns only what that actor may see.
"""
