"""The ways to get from a question to an answer. Each takes a `Task`, and so shares its tools, budget and progress."""
