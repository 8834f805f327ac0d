"""Prepares all that the replay shows: an outline at once, and the rest piece by piece."""
