"""Spiders and flies: many agents on a grid."""
