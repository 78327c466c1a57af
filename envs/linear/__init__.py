"""Linear-quadratic problems in any dimension."""
