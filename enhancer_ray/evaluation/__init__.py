"""Scoring models on rows that they never saw, and reporting the result."""
