"""Reminders and recurring questions."""
