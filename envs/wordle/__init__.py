"""Wordle: thousands of controls, with exact expectations."""
