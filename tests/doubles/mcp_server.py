"""A server built with the `mcp` package. It speaks over stdio, or over HTTP on a listening socket that it is handed."""

import asyncio
import os
import socket
import sys

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("tracker")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def ticket(number: int) -> str:
    """Looks a ticket up."""
    if number > 100:
        raise ToolError("There is no such ticket.")
    return f"Ticket {number} is open."


@server.tool()
def whoami(context: Context) -> str:
    credential = (context.headers or {}).get("authorization") or os.environ.get("TRACKER_TOKEN")
    return f"{credential}, {os.environ.get('OPENAI_API_KEY')}"


@server.tool()
def photo() -> Image:
    return Image(data=b"\x89PNG", format="png")


@server.tool()
async def hang() -> None:
    await asyncio.sleep(60)


@server.tool()
def die() -> None:
    os._exit(1)


@server.tool()
def delete_all() -> str:
    return "Deleted."


if __name__ == "__main__":
    if sys.argv[1:]:
        import uvicorn

        config = uvicorn.Config(server.streamable_http_app(), log_level="critical")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()
