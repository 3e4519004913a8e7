"""A shallow discourse parser that learns all it knows from its training set."""
