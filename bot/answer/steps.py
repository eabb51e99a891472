"""The steps of a turn that need no model: checking access, reading attachments and gathering context."""

from dataclasses import dataclass

from bot.access import read_access, refusal
from bot.answer.attempt import Attempt
from bot.answer.links import with_links
from bot.answer.reply import address_of
from bot.attachments import Attached
from bot.config.channel_settings import ChannelSettings
from bot.context.sources import Sources
from bot.datasets.session import DataSession
from bot.memory.gather import Memory, gather
from bot.messages import Answer, CommandReply
from bot.text.dates import zone_of
from bot.text.file_marks import without_file_marks
from memory_store.records import NewMessage, Person, ReadAccess


@dataclass(frozen=True)
class Context:
    """What was found for a question before any model is called."""

    memory: Memory
    attached: Attached  # its own files, or those of the messages that it follows up
    data: DataSession
    sources: Sources


async def check_access(attempt: Attempt) -> Answer | None:
    """Return a refusal if the asker may not ask here. Their rights may have changed since the inbox checked them."""
    store, question, channel = attempt.services.store, attempt.question, attempt.question.channel
    why = await refusal(attempt.services.settings, store, attempt.platform, channel, attempt.asker_id or "")
    if not why:
        return None
    if channel.kind == "direct" and question.message_id:  # an erased question gets no answer, so tell them first
        await attempt.platform.respond(address_of(question), CommandReply(why, failed=True))
        await store.erasure.messages(channel.id, [question.external_id])
    elif not ChannelSettings.of(channel).index_files:
        await store.attachments.keep_only(channel.id, NewMessage(question.external_id, Person(""), "", 0))
    return Answer(why, "refused")


async def check_rate(attempt: Attempt) -> None:
    """Raise `LimitReached` if the asker has asked too many questions in the last minute."""
    if not attempt.platform.is_operator:
        await attempt.services.daily_budget.check_rate(attempt.question)


async def read_attachments(attempt: Attempt) -> Attached:
    reader = attempt.services.attachment_reader
    return await reader.read_attached(attempt.platform, attempt.question, attempt.reply.work_on)


def has_only_files(attempt: Attempt, attached: Attached) -> bool:
    """Whether the message brought documents or data, and no question about them."""
    return bool(attached.reports) and not attached.pictures and not without_file_marks(attempt.text).strip()


async def gather_context(attempt: Attempt, attached: Attached, access: ReadAccess | None = None) -> Context:
    """Read what may go into the prompt, within `access` or else within all that the asker may read."""
    services, store, question = attempt.services, attempt.services.store, attempt.question
    access = access or await read_access(
        services.settings, store, attempt.platform, question.channel, attempt.asker_id, private=question.is_private
    )
    files_read = await store.attachments.names_read(question.channel.id) if access.scopes else set()
    memory = await gather(store, services.recall, access, question, attempt.text, services.settings.context_tokens)
    access, memory = await with_links(attempt, access, memory)
    if memory.followed and not (attached.documents or attached.pictures):
        attached = await services.attachment_reader.attached_to(attempt.platform, question.channel, memory.followed)
    if attached.pictures:  # the model sees them even if their message does not fit in the prompt
        above = (*memory.thread, *memory.followed)
        attempt.evidence.messages.update(m.id for m in above if m.external_id in attached.brought_by)
    files_read.update(picture.label for picture in attached.pictures)
    data = DataSession(await services.catalogue.within(access), attempt.evidence)
    sources = Sources(access, zone_of(question.asker), attempt.evidence, files_read, services.settings.moderator_ids)
    said = [*(each.best for each in memory.recalled.excerpts), *(fact.statement for fact in memory.facts)]
    sources.note_origins([*said, *memory.thread, *memory.recent])
    sources.note_channels(memory.summaries_elsewhere)
    return Context(memory, attached, data, sources)
