"""Everything that learns. `fit` is the one way in."""
