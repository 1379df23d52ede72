"""Presenting a results folder to people and to CI."""
