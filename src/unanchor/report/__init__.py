"""Shared drawing: charts, tables, markup and the terminal."""
