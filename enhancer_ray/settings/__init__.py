"""Validated settings: recipes, which say how to fit one stage, and jobs."""
