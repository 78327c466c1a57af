"""Playing episodes, and what they cost."""
