"""The location-aware baselines of the ASTHN and STT papers. `docs/baselines.md` compares each with its original."""
