"""The page of an error analysis, which the tasks about discourse share."""
