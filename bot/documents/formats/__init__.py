"""Each kind of file as blocks. These run apart from the bot, and import their libraries as they are used."""
