"""From a model to Gymnasium, vector and PettingZoo environments."""
