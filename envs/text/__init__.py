"""The most likely continuation of a text."""
