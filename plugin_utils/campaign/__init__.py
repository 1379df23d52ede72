"""The models of a campaign and of the inventory's variables."""
