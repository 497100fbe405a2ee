"""The one reader for users' tables, text and YAML, and the CSV writer that it undoes."""
