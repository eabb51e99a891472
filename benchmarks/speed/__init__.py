"""How fast lorebot is, measured from outside its process. See docs/speed.md."""
