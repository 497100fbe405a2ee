"""Finds the numbers in the cases, with their copies, and chooses the values to try."""
