"""One job, wherever it is carried out: here, on a worker, or by `try`."""
