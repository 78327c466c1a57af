"""Planners: algorithms over any model."""
