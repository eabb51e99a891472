"""The operator's settings and each channel's settings."""
