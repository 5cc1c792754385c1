"""Plan, extract, commit: from files to a store."""
