"""COPA and COPAL-ID: choose the more plausible cause or effect of a premise."""
