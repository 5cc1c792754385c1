"""Makers of the logs that the workloads read. Each is seeded, so it gives the same bytes every time."""
