"""Haunt: memory of a user's visits plus exploration of all POIs. `docs/haunt.md` gives the method."""
