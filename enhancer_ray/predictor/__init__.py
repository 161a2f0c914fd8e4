"""A trained model as users meet it: its stages, its card and its file."""
