"""Slack's events, handed to the inbox before they are acknowledged."""

import logging
import re
from functools import partial

from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult

from adapters.slack import clips, forms, home, reading
from adapters.slack.api import Api, Json
from adapters.slack.commands import Commands
from adapters.slack.directory import Directory, Identity
from adapters.slack.platform import SlackPlatform
from bot.ingest.event_buffer import EventBuffer
from bot.ingest.inbox import Inbox
from memory_store.records import Place, ReactionChange

log = logging.getLogger(__name__)

_COMING_AND_GOING = ("channel_join", "group_join", "channel_leave", "group_leave")


class Events:
    def __init__(
        self, inbox: Inbox, platform: SlackPlatform, api: Api, identity: Identity, directory: Directory
    ) -> None:
        self._inbox = inbox
        self._platform = platform
        self._api = api
        self._identity = identity
        self._directory = directory
        self._home = home.AppHome(inbox, platform, api, directory)
        self._has_gap = False  # that the other processes have yet to learn of
        self.event_buffer = EventBuffer(self._lost_events)

    def _lost_events(self) -> None:
        self._directory.forget_all()
        self._inbox.sessions.update([self._platform.name])
        self._platform.membership.forget()
        self._has_gap = True

    def app(self) -> AsyncApp:
        """Build the Bolt app. If a listener raises, its event is not acknowledged, and Slack sends it again."""

        async def authorize() -> AuthorizeResult:
            """Return the identity checked at start-up, which Bolt would otherwise check during the first event."""
            return AuthorizeResult(enterprise_id=None, team_id=self._identity.team_id, bot_token=self._api.client.token)

        bolt_log = logging.getLogger("slack_bolt")
        bolt_log.setLevel(logging.ERROR)  # it would warn of this very set-up
        app = AsyncApp(
            name="slack_bolt.app",  # Bolt takes over the logger of this name
            client=self._api.client,
            logger=bolt_log,
            authorize=authorize,
            request_verification_enabled=False,  # the HTTP server has done that, and a socket needs none
            process_before_response=True,
            ignoring_self_events_enabled=False,
            attaching_conversation_kwargs_enabled=False,
        )
        app.event(re.compile(".*"))(self._event)  # an event without a listener would never be acknowledged
        commands = Commands(self._inbox, self._platform, self._api, self._directory)
        app.command(re.compile(".*"))(commands.typed)
        app.action(re.compile("command-"))(commands.pressed)
        app.action(home.ACTION_ID)(self._home.pressed)
        app.view(forms.CALLBACK_ID)(commands.submitted)
        app.error(self._failed)
        return app

    async def _failed(self, error: Exception) -> None:
        log.error("A Slack event was not stored, so Slack will send it again", exc_info=error)

    async def _event(self, event: Json, body: Json) -> None:
        await self.event_buffer.store(partial(self._handle, event, body))

    async def _handle(self, event: Json, body: Json) -> None:
        inbox, directory = self._inbox, self._directory
        if self._has_gap:
            await inbox.channels.guests_changed(self._platform)
            self._has_gap = False
        match event:
            case {"type": "message" | "app_mention", "channel": channel_id}:
                external = bool(body.get("is_ext_shared_channel"))
                place = await directory.place(channel_id, event.get("channel_type"), external=external)
                await self._message(place, event)
            case {"type": "member_joined_channel", "user": self._identity.user_id, "channel": channel_id}:
                directory.forget(channel_id)  # until now a private channel could not be looked up
                await inbox.channels.joined(self._platform, await directory.place(channel_id), event.get("inviter"))
            case {"type": "channel_left" | "group_left", "channel": channel_id} | {
                "type": "member_left_channel",
                "user": self._identity.user_id,
                "channel": channel_id,
            }:
                await inbox.channels.removed(Place("slack", self._identity.team_id, channel_id))
            case {"type": "member_left_channel" | "member_joined_channel"}:
                await self._member_changed(event)
            case {"type": "channel_deleted" | "group_deleted", "channel": channel_id}:
                await inbox.channel_deleted(Place("slack", self._identity.team_id, channel_id))
            case {"type": "reaction_added" | "reaction_removed", "item": {"channel": channel_id, "ts": ts}}:
                change = ReactionChange(
                    message_id=ts,
                    emoji=reading.emoji_of(event["reaction"]),
                    person_id=event["user"],
                    added=event["type"] == "reaction_added",
                    time=float(event.get("event_ts") or 0) or None,
                )
                await inbox.reacted(Place("slack", self._identity.team_id, channel_id), change)
            case {"type": "app_home_opened", "tab": "home", "user": user_id}:
                self._home.opened(user_id, event.get("channel"))
            case {"type": "file_deleted", "file_id": file_id}:
                await inbox.file_deleted(self._platform, file_id)
            case {"type": "file_change", "file_id": file_id} | {"type": "file_change", "file": {"id": file_id}}:
                directory.forget(file_id)
                await inbox.file_changed(self._platform, file_id)
            case {"type": "app_uninstalled"}:
                await inbox.channels.installed(self._platform, self._identity.team_id, present=False)
            case {"type": "channel_shared" | "channel_rename", "channel": str(channel_id) | {"id": channel_id}}:
                directory.forget(channel_id)
                await inbox.channels.described(await directory.place(channel_id))
            case {"type": "channel_id_changed", "old_channel_id": old_id, "new_channel_id": new_id}:
                directory.forget(new_id)
                old = Place("slack", self._identity.team_id, old_id)
                await inbox.channels.channel_id_changed(self._platform, old, await directory.place(new_id))
                self._lost_events()  # earlier ones under the new id may have found no channel to apply to
            case {"type": "user_change", "user": {"id": user_id}}:
                directory.forget(user_id)
                await self._profile_changed(event["user"])
                if event["user"].get("deleted") or event["user"].get("is_restricted"):
                    await inbox.channels.access_changed(self._platform, user_id)

    async def _member_changed(self, event: Json) -> None:
        place = Place("slack", self._identity.team_id, event.get("channel", ""))
        await self._inbox.channels.members_changed(self._platform, place)
        await self._inbox.channels.access_changed(self._platform, event.get("user"))

    async def _profile_changed(self, user: Json) -> None:
        if self._platform.membership.is_news(user):
            await self._inbox.channels.guests_changed(self._platform)
        self._platform.membership.note(user)  # only now, since the event is tried again if the store fails

    async def _message(self, place: Place, event: Json) -> None:
        match event:
            case {"subtype": "message_deleted", "deleted_ts": ts} | {"message": {"subtype": "tombstone", "ts": ts}}:
                await self._inbox.deleted(place, [ts])  # a thread's first message leaves a tombstone
            case {"subtype": "message_changed", "message": message} | ({"edited": _} as message):
                if reading.is_talk(message) and not self._identity.wrote(message):
                    await self._inbox.receive_edit(self._platform, await self._directory.incoming(place, message))
                    self._check_again(message)
            case _ if not reading.is_talk(event):
                if event.get("subtype") in _COMING_AND_GOING:  # an app may lack their own events, or get them later
                    await self._member_changed(event)
                self._directory.forget(place.id)  # the notice may be that the channel is now private
                await self._inbox.channels.described(await self._directory.place(place.id, event.get("channel_type")))
            case _ if not self._identity.wrote(event):
                await self._inbox.receive(self._platform, await self._directory.incoming(place, event))
                self._check_again(event)

    def _check_again(self, message: Json) -> None:
        """Look for the transcripts that a message lacked: their event may have come first, or their captions slowly."""
        for file in filter(clips.is_processing, clips.spoken_by_author(message)):
            self._inbox.start(self._inbox.file_changed(self._platform, file["id"]))
