"""Numbers that describe a sequence, and ways to choose among them."""
