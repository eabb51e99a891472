"""History files: a Slack export, DiscordChatExporter's JSON, or JSON Lines."""
