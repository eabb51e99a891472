"""Ways of working out an answer with a model and tools."""
