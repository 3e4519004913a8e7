"""The typed records that several parts share, each beside the SQL of its table.

Nothing here checks who is asking. A table that only one module uses has its SQL in that module.
"""
