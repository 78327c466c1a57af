"""The traveling salesman, with or without a limit on risk."""
