"""Two MCP sessions, in the clones `ann` and `bob` that mcp.sh has made. The clock is the real one."""

import asyncio
import os
import signal
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters


def session(clone: str, mode: str) -> Client:
    """The client does not tell its server's process ID, so a shell notes it."""
    script = f'echo $$ > ../{clone}.pid && exec "$BACKLOCK" mcp'
    server = StdioServerParameters(command="sh", args=["-c", script], cwd=clone, env=dict(os.environ))
    return Client(server, mode=mode, read_timeout_seconds=300)


async def granted(client: Client, tool: str, **arguments: object) -> dict[str, Any]:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    assert isinstance(result.structured_content, dict), result
    return result.structured_content


async def refused(client: Client, tool: str, **arguments: object) -> dict[str, Any]:
    result = await client.call_tool(tool, arguments)
    error: dict[str, Any] = result.structured_content["error"]
    assert result.is_error and error["kind"] == "held" and error["expires"] and error["hint"], result
    print(f"{tool} is refused: {error['message']}")
    return error


async def main() -> None:
    # One session opens with the older handshake, the other as the client chooses.
    async with session("ann", "legacy") as ann, session("bob", "auto") as bob:
        clients = {"ann": ann, "bob": bob}
        holders: dict[str, str] = {}
        for name, client in clients.items():
            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert "claim" in tools and "override" not in tools, tools
            holders[name] = (await granted(client, "join", name=name, intent=f"{name}'s work"))["holder"]

        race = await asyncio.gather(*(each.call_tool("acquire", {"ids": ["BL-0001"]}) for each in clients.values()))
        assert [result.is_error for result in race].count(False) == 1, race
        winner, loser = ("bob", "ann") if race[0].is_error else ("ann", "bob")
        first, second = clients[winner], clients[loser]
        assert (await refused(second, "acquire", ids=["BL-0001"]))["holder"] == holders[winner]
        other = await granted(second, "next", acquire=True)
        assert other["item"]["id"] != "BL-0001", other

        await granted(first, "claim", patterns=["src"])
        error = await refused(second, "claim", patterns=["src/app.txt"])
        assert error["holder"] == holders[winner] and f"{winner}'s work" in error["message"], error

        os.kill(int(Path(f"{winner}.pid").read_text()), signal.SIGKILL)
        await granted(second, "claim", patterns=["src/app.txt"], wait="4m")
        print(f"{winner} was killed, and its claim came free")
        assert (await refused(second, "acquire", ids=["BL-0001"]))["holder"] == holders[winner]


asyncio.run(main())
