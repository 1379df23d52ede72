"""The host's settings that shape results: setting them, recording them and putting them back."""
