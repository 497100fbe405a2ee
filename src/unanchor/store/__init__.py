"""One SQLite file per output folder."""
