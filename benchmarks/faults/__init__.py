"""Faults, inflicted on the real `lorebot run` under load. See docs/benchmarks.md."""
