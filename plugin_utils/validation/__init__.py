"""Reading what users type: YAML, units, names and the errors that describe a mistake in them."""
