"""`/lore usage`. A channel sees its own usage, and only the total for other channels."""

from typing import get_args

from bot.commands.command import Call, Command
from bot.llm.cost import Cost
from bot.llm.daily_budget import Purpose
from bot.messages import CommandReply
from bot.text.markdown import bold, plain
from bot.translation import ENGLISH, current_language, number, tr, tr_later, tr_n

_DAYS = 30
_BUDGETS = {
    "My": tr_later("My budget: {spent} of {most} tokens"),
    "This channel's": tr_later("This channel's budget: {spent} of {most} tokens"),
    "Your": tr_later("Your budget: {spent} of {most} tokens"),
}
# Translators: what tokens were spent on.
_PURPOSES = {"answers": tr_later("Answers"), "memory": tr_later("Memory"), "graph": tr_later("Graph")}


async def _usage(call: Call) -> CommandReply:
    services, lines = call.services, [tr("**Today**, until midnight UTC")]
    for budget in reversed(services.daily_budget.budgets(call.channel, call.person.id)):
        spent = await services.store.usage.spent(budget.payer)
        lines.append("- " + tr(_BUDGETS[budget.whose], spent=number(spent), most=number(budget.tokens)))
    here = [use for use in await services.store.usage.since(_DAYS) if use.channel_id == call.channel.id]
    if here:
        lines.append("\n" + bold(tr_n("Here, in {n} day", "Here, in {n} days", _DAYS)))
    for purpose in get_args(Purpose):
        if uses := [use for use in here if use.purpose == purpose]:
            size, calls = sum(use.read + use.written for use in uses), sum(use.calls for use in uses)
            cost = Cost.of(uses, services.settings.prices)
            tokens = tr_n("{n} token", "{n} tokens", size)
            # Translators: {tokens} is such as "900 tokens". The calls are to the model.
            used = tr_n("{tokens} in {n} call", "{tokens} in {n} calls", calls, tokens=tokens)
            if cost.amount is not None:
                amount = f"{_amount(cost.amount)} {services.settings.currency}"
                # Translators: follows "900 tokens in 2 calls".
                used += ", " + tr("costing {amount}", amount=amount)
                if cost.unpriced:
                    used += " " + tr("(no price for {models})", models=plain(", ".join(cost.unpriced)))
            lines.append("- " + tr(_PURPOSES[purpose]) + f": {used}")
    return CommandReply("\n".join(lines))


def _amount(money: float) -> str:
    if current_language() == ENGLISH:
        return f"{money:,.2f}"
    from babel.numbers import format_decimal

    return format_decimal(money, "#,##0.00", locale=current_language())


# Translators: at most 100 characters.
USAGE = Command("lore", "usage", tr_later("Tokens used here, and what is left of today's budgets"), _usage)
