"""The team's documents: reading files, passages, search and the graph."""
