"""Parking against a deadline: planning on a belief."""
