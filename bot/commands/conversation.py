"""`/lore new` and `/lore retry`: starting a fresh conversation, and having the last question answered again."""

from bot.commands.ask import answer_in_reply
from bot.commands.command import Call, Command
from bot.errors import ChatError
from bot.messages import CommandReply
from bot.translation import tr, tr_later


async def _new(call: Call) -> CommandReply:
    await call.services.store.dialogues.close(call.channel.id, call.person.id)
    if call.platform.is_chat_service and call.channel.kind != "direct":
        fresh = tr("Your next mention outside a thread starts a fresh conversation.")
    else:
        fresh = tr("Your next message starts a fresh conversation.")
    return CommandReply(" ".join([fresh, tr("Nothing was erased, so you can ask about this one.")]))


async def _retry(call: Call) -> CommandReply:
    store, platform = call.services.store, call.platform
    pause, who = 60 / call.services.settings.questions_per_minute, f"retry by {call.person.id} on {platform.name}"
    if not (platform.is_operator or await store.notices.claim(who, call.services.clock() + pause)):
        raise ChatError(tr("You have only just asked for that. Try again in a few seconds."))
    question_id = await store.dialogues.reopen_last(call.channel, platform.name, call.person.id, call.thread)
    if not (question := question_id and await store.questions.unanswered(question_id)):
        raise ChatError(tr("I have no answer of mine to you in this conversation that I could write again. Just ask."))
    if platform.is_chat_service:
        call.submit(question)
        return CommandReply(tr("I am answering your last question again, in place of my last answer."))
    return await answer_in_reply(call, question)


# Translators: at most 100 characters.
NEW = Command("lore", "new", tr_later("Start a fresh conversation. Nothing is erased"), _new)
# Translators: at most 100 characters.
RETRY = Command("lore", "retry", tr_later("Answer your last question again"), _retry)
