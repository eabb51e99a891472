"""`/memory reset`."""

from bot.commands.command import Call, Command, ask_first, itemised
from bot.memory.quoting import place
from bot.messages import Outcome
from memory_store.admission import Scope


async def _reset(call: Call) -> Outcome:
    erasure, scope = call.services.store.erasure, Scope.of(call.channel)
    if not call.confirmed:
        extent = itemised(await erasure.extent(scope))
        return ask_first(
            f"This erases my memory of {place(call.channel)} for good: {extent}.", "Erase", "/memory reset"
        )
    erased = itemised(await erasure.everything(scope))
    return Outcome(f"Erased {erased}.", announcement=f"{call.name} erased my memory of this channel.")


RESET = Command(
    "memory", "reset", "Erase all that I remember of this channel", _reset, for_moderators=True, confirms=True
)
