"""Users' files and matrices, and the style of what is drawn."""
