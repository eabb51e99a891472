"""What the bot remembers, and how that reaches a prompt."""
