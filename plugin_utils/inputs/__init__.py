"""Reading and validating what users type."""
