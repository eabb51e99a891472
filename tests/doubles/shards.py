"""A Discord with two servers on two shards, which also describes them by REST."""

import json
from collections import defaultdict
from contextlib import suppress

from .discord import FORUM, GUILD, TEXT, Refused, user

OTHER = str(int(GUILD) + (1 << 22))  # so it is on the next shard
ELSEWHERE = ("random", "design", "ideas")  # its channels


def shard_of(guild, count=2):
    """Direct messages go to the first."""
    return (int(guild or 0) >> 22) % count


class Sharded:
    """Goes before `Discord` among a class's bases. It resumes no session, so what a shard misses is lost to it."""

    def __init__(self):
        self.sessions, self.sequence = {}, defaultdict(int)  # by (shard, count), and by socket
        self.outsiders = set()  # pairs of a server and the id of somebody who is not in it
        super().__init__()

    def add_channel(self, name, kind, **fields):
        parent = next((c["name"] for c in self.channels.values() if c["id"] == fields.get("parent_id")), name)
        return super().add_channel(name, kind, **fields, **({"guild_id": OTHER} if parent in ELSEWHERE else {}))

    def add_message(self, at, by, text, **fields):
        within = {"guild_id": guild} if (guild := self.channels[at].get("guild_id")) else {}
        return super().add_message(at, by, text, **fields, **within)

    def guild(self, id_=GUILD):
        whole = super().guild()
        roles = [role | {"id": id_} if role["id"] == GUILD else role for role in whole["roles"]]
        own = {key: [each for each in whole[key] if each["guild_id"] == id_] for key in ("channels", "threads")}
        return whole | own | {"id": id_, "roles": roles}

    async def _send(self, socket, event, data):
        self.sequence[socket] += 1
        with suppress(ConnectionError):
            await socket.send_str(json.dumps({"op": 0, "t": event, "s": self.sequence[socket], "d": data}))

    async def _dispatch(self, event, data):
        for (shard, count), socket in list(self.sessions.items()):
            if shard_of(data.get("guild_id"), count) == shard and not socket.closed:
                await self._send(socket, event, data)

    async def _frame(self, socket, op, d):
        if op != 2:
            await socket.send_json({"op": 11} if op == 1 else {"op": 9, "d": False})
            return
        shard, count = d.get("shard", (0, 1))
        own = [id_ for id_ in (GUILD, OTHER) if shard_of(id_, count) == shard]
        ready = {"user": user("lorebot"), "guilds": [{"id": id_, "unavailable": True} for id_ in own]}
        ready |= {"session_id": "s", "resume_gateway_url": f"ws://{self.address}/gateway", "shard": [shard, count]}
        await self._send(socket, "READY", ready)
        for id_ in own:
            await self._send(socket, "GUILD_CREATE", self.guild(id_) | {"unavailable": False})
        self.sessions[shard, count] = socket
        self.greetings.append((shard, count))

    async def _route(self, method, path, body, query):
        match method, *path:
            case "GET", "users", "@me", "guilds":
                return [{"id": id_, "name": "Team"} for id_ in (GUILD, OTHER)]
            case "GET", "guilds", id_:
                return {key: self.guild(id_)[key] for key in ("id", "name", "owner_id", "roles")}
            case "GET", "guilds", id_, "channels":
                return [c for c in self.channels.values() if c.get("guild_id") == id_ and c["type"] in (TEXT, FORUM)]
            case "GET", "guilds", id_, "threads", "active":
                return {"threads": self.guild(id_)["threads"], "members": []}
            case "GET", "guilds", id_, "members", person if (id_, person) in self.outsiders:
                raise Refused(404, 10007, "Unknown Member")
        return await super()._route(method, path, body, query)
