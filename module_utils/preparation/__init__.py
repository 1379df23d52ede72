"""Getting a host and its devices ready for a test, and putting them back afterwards."""
