"""What a model wrote from the messages: summaries, facts, decisions and tasks."""
