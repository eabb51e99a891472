"""lorebot: a Slack and Discord bot that remembers per channel, shows its sources and forgets on request.

What is public is the command line, the settings and the chat commands. No Python name is.
"""
