"""The tools that the model can call. `bot.agents.offered` lists the built-in ones."""
