"""The other tools, each doing the job that logstore does. Each runs as a process of its own."""
