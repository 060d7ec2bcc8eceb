"""Users' tables: reading them, and encoding them for a kernel."""
