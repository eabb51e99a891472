"""The bot's work for people: questions, schedules, feedback and the tokens used."""
