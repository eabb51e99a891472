"""Running the commands that people give, however they reach the bot."""

from dataclasses import replace
from functools import partial

from bot import access, commands, language_choice
from bot.answer.delivery.reply import announce
from bot.commands.command import Call, Suggestion, tell_nobody
from bot.commands.forget_text import FORGET
from bot.commands.home import Home, Press, home_of
from bot.commands.withholding import OPT_OUT
from bot.ingest.channel_states import ChannelStates
from bot.ingest.inheriting import with_writers_defaults
from bot.jobs.runner import Runner
from bot.messages import CommandReply, Invocation, Tell
from bot.platform import Address, Platform
from bot.secret_notice import notice
from bot.services import Services
from bot.translation import speaking
from memory_store.records import Channel, Person, Place, StoreError
from memory_store.secrets.masking import kinds_in, mask
from memory_store.secrets.setting import masks_secrets


def without_secrets(channel: Channel, invocation: Invocation) -> Invocation:
    """Mask a command's argument. Forgetting takes a secret as it is, to find a message that was stored with it."""
    masks = masks_secrets(channel) and invocation.command != FORGET.full_name
    return replace(invocation, argument=mask(invocation.argument)) if masks else invocation


class Invocations:
    def __init__(self, services: Services, runner: Runner, channels: ChannelStates) -> None:
        self._services = services
        self._store = services.store
        self._runner = runner
        self._channels = channels

    def start(self, platform: Platform, invocation: Invocation, respond: Tell) -> None:
        """Start a command. It waits for no question, and nothing of it is stored."""

        async def run_and_reply() -> None:
            with speaking(await self.language(platform, invocation)):
                reply = await self._run(platform, invocation, respond)
                try:
                    await respond(reply)
                finally:
                    if reply.announcement:
                        await self._announce(platform, invocation, reply.announcement)

        self._runner.worker.spawn(run_and_reply())

    async def run(self, platform: Platform, invocation: Invocation, tell: Tell = tell_nobody) -> CommandReply:
        with speaking(await self.language(platform, invocation)):
            return await self._run(platform, invocation, tell)

    async def language(self, platform: Platform, invocation: Invocation) -> str:
        """Return the language of the reply to a command."""
        to = Address(Channel.unstored(invocation.place), person_id=invocation.person.id)
        # A command that was not given in a message is answered in private everywhere.
        confidential = not invocation.message_id or invocation.command in commands.CONFIDENTIAL
        return await language_choice.for_response(self._store, platform, to, confidential=confidential)

    async def _run(self, platform: Platform, invocation: Invocation, tell: Tell) -> CommandReply:
        try:
            call = await self._call(platform, invocation, tell)
        except StoreError as error:
            if invocation.command != OPT_OUT.full_name:  # which alone needs no channel
                return commands.unstored(error)
            call = Call(self._services, platform, Channel.unstored(invocation.place), invocation.person)
        reply = await commands.run(call, masked := without_secrets(call.channel, invocation))
        if masked == invocation:
            return reply
        told = notice(kinds_in(invocation.argument), "your command")
        if reply.answer:
            return replace(reply, answer=reply.answer.noting(told))
        return replace(reply, text=f"{reply.text}\n\n{told}")

    async def suggest(self, platform: Platform, invocation: Invocation) -> list[Suggestion]:
        """Return the suggestions for a command whose argument is still being typed. Only its caller may see them."""
        with speaking(await self.language(platform, invocation)):
            return await commands.suggest(await self._call(platform, invocation), invocation)

    async def home(self, platform: Platform, direct: Place, person: Person, press: Press | None) -> Home:
        """Return a person's home page, after running the button that they pressed on it, if any."""
        channel = await self._store.channels.ensure(direct)
        with speaking(await language_choice.for_person(self._store, platform, channel, person.id)):
            return await home_of(Call(self._services, platform, channel, person), press)

    async def _announce(self, platform: Platform, invocation: Invocation, announcement: str) -> None:
        """Tell a channel what a command did, which may be that it began the remembering."""
        channel = await self._store.channels.ensure(invocation.place)
        if access.serves(self._services.settings, channel) and channel.listening_since is not None:
            await self._channels.listen(platform, channel, channel.listening_since, invocation.person.id)
        if channel.kind != "direct":
            await announce(platform, Address(channel), announcement)

    async def _call(self, platform: Platform, invocation: Invocation, tell: Tell = tell_nobody) -> Call:
        channel = await self._store.channels.ensure(invocation.place)
        if channel.platform == platform.name and not access.serves(self._services.settings, channel):
            await self._channels.apply_lists(channel)  # it may be known only since this command
        channel = await with_writers_defaults(self._services, platform, channel, invocation.person.id)
        return Call(
            self._services,
            platform,
            channel,
            invocation.person,
            invocation.mentions,
            tell=tell,
            roles=invocation.roles,
            thread=invocation.thread,
            message_id=invocation.message_id,
            submit=partial(self._runner.submit, platform),
        )
