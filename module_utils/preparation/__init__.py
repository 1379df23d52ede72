"""The order in which a drive is surveyed, erased, formatted, updated and restored."""
