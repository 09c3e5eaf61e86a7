"""Saved models, recommendations and maps."""
