"""The metrics `rules` and `scorer2016`, and the matching behind them."""
