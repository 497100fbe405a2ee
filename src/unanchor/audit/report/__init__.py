"""An audit as a page, and as files for a CI system."""
