"""`/lore schedules`."""

from bot.commands.command import Command

SCHEDULE_COMMANDS: tuple[Command, ...] = ()
