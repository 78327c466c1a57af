"""Cruise control: a plant whose parameters jump."""
