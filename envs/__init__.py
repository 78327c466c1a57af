"""The problems: a folder for each, and the adapters from a model to Gymnasium."""
