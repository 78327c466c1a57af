"""The contracts that problems and planners share, and evaluation."""
