"""A run's folder and its manifest, which says how far each test has come."""
