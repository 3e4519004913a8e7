"""The built-in tasks, each with its preset, made-up samples and example systems."""
