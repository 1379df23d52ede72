"""From planned steps to fio job files."""
