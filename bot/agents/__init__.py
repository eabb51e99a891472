"""The agents that answer a question. Each takes a `Task`, which holds the tools, budget and progress display."""
