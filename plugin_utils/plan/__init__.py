"""Matching a campaign with the hosts, before anything is touched."""
