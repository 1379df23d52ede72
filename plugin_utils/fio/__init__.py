"""Workloads and planned steps, and the fio job files that they become."""
