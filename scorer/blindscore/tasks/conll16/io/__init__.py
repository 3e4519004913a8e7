"""Reading datasets and outputs, and writing a system's input."""
