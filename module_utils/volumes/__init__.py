"""Several devices as one: building a volume, sharing it, reaching it, and taking it down."""
