"""The public functions that tie training, evaluation and the cluster together."""
