from blindscore.cli.output import show, show_done, show_json, tell, warn
from blindscore.cli.output import show_rows as show_table

__all__ = ["show", "show_done", "show_json", "show_table", "tell", "warn"]
