"""Fills a store with trials that were collected elsewhere."""
