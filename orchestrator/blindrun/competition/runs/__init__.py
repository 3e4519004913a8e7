"""A run's life: its request, the queue, workers' leases, scoring, and who may see it."""
