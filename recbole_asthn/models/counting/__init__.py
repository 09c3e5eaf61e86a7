"""Baselines that count a user's own visits."""
