"""The steps of a turn, which `bot.engine` calls in order."""
