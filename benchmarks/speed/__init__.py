"""How fast lorebot is, measured from outside its process. See docs/benchmarks.md."""
