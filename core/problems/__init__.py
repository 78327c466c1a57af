"""The ways to state a problem: a plain class, arrays, wrappers, and their checker."""
