"""Slack, by Socket Mode or by signed HTTP events."""
