"""RNA folding: rollout with an expert."""
