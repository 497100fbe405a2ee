"""Measure how far numbers in a prompt steer a language model, and stop it."""
