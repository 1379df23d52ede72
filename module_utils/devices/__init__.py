"""Finding, guarding and preparing the devices under test."""
