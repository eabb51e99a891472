"""Documents and data sources, with their passages, gists and graph."""
