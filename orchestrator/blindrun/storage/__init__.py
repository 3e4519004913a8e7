"""Files on disk: the content-addressed store, scratch folders, archives and the database."""
