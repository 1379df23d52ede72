"""Judging results: against limits, claims, a baseline, and other drives of the same model."""
