"""The window and the pictures of `watch` and `play`."""
