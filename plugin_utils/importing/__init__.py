"""Making a run of what fio printed without ssdlab."""
