"""The engine that all platforms share. Internal to lorebot."""
