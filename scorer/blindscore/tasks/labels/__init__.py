"""The declared tasks of kind "labels": one label for each item."""
