"""Reads the user's template, cases or function."""
