from blindscore.cli.output import show, show_done, show_json, show_table, tell, warn

__all__ = ["show", "show_done", "show_json", "show_table", "tell", "warn"]
