"""Erasing rows, with all that descends from them."""
