"""Varies the numbers in the user's own prompt, gates it, and tests fixes."""
