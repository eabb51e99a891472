"""Answering questions that were put to a channel and not to the bot, and finding those left open."""
