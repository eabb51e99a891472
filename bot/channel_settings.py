"""What a channel's moderators can set."""

from typing import Literal

from pydantic import BaseModel, Field

from bot.modes import Mode
from memory_store.records import Channel

MemoryKind = Literal["combined", "buffer", "window", "summary", "summary-buffer", "entity", "knowledge-graph"]


class ChannelSettings(BaseModel):
    instructions: str = Field("", max_length=800, description="What I should know or do in this channel")
    language: str = Field("", max_length=40, description="The language to answer in, if not the question's")
    follow_threads: bool = Field(False, description="Answer follow-ups in my threads without a mention")
    web: Literal["auto", "on", "off"] = Field("auto", description="Web tools; auto means only in a public channel")
    memory: MemoryKind = Field("combined", description="What the model is shown of this channel's past")
    window: int = Field(5, ge=1, le=100, description="Exchanges shown by the `window` kind")
    token_limit: int = Field(2000, ge=40, le=100_000, description="Tokens of recent talk shown beside the summary")
    recall: bool = Field(True, description="Show the model the messages found for each question")
    mode: Mode = Field("auto", description="How questions are answered")
    index_files: bool = Field(False, description="Read every file that is posted here, and not only those sent to me")
    rerank: bool = Field(False, description="Have the model check each passage first, at one call apiece")
    shared: bool = Field(False, description="Let the rest of the workspace read this channel's memory")
    retention_days: int = Field(0, ge=0, le=10_000, description="Erase what is older than this; 0 keeps everything")

    @classmethod
    def of(cls, channel: Channel) -> "ChannelSettings":
        return cls.model_validate(channel.settings)
