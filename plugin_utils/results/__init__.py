"""The CSV tables of a run: their columns, how rows follow from journals, and their files."""
