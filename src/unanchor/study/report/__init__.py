"""A study's page, and what the terminal shows of it."""
