"""The results as tables, plots and a static site. Nothing here knows any one task."""
