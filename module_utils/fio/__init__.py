"""Finding fio and reading what it prints."""
