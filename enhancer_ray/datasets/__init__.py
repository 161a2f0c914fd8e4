"""Labelled DNA: loading it, finding related rows, and splitting it without leaks."""
