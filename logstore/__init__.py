"""Turn event logs too big or too many for memory into SQL tables on one machine."""
