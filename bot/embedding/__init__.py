"""Turning text into vectors, here or at the model service."""
