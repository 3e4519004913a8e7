"""The competition's records and rules.

The command line, the API, the pages and the downloads all call these functions. Those that they
call take the Actor on whose behalf they work, and return only what that actor may see.
"""
