"""A made-up, model-labelled corpus in English and Chinese. README.md describes its notation."""
