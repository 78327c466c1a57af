"""Models of other people's Gymnasium environments."""
