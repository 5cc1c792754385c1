"""Benchmarks of logstore against its peers. README.md in this folder says how to run them."""
