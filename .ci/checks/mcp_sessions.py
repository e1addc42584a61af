"""MCP sessions in clones of the repository `start` that mcp.sh has made. The clock is the real one."""

import asyncio
import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters, types

# The older handshake, and the revision that has none.
OLD, NEW = "legacy", "2026-07-28"


def git(*words: str) -> None:
    subprocess.run(["git", *words], check=True)


def session(folder: str, mode: str, root: str | None = None) -> Client:
    """The client does not tell its server's process ID, so a shell notes it."""

    async def list_roots(context: object) -> types.ListRootsResult:
        return types.ListRootsResult(roots=[types.Root.model_validate({"uri": Path(str(root)).resolve().as_uri()})])

    script = f'echo $$ > ../{folder}.pid && exec "$BACKLOCK" mcp'
    server = StdioServerParameters(command="sh", args=["-c", script], cwd=folder, env=dict(os.environ))
    return Client(server, mode=mode, read_timeout_seconds=300, list_roots_callback=list_roots if root else None)


def server_in(folder: str) -> int:
    return int(Path(f"{folder}.pid").read_text())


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


async def a_whole_job_with_a_restart() -> None:
    async with session("bob", NEW) as bob:
        async with session("ann", OLD) as ann:
            holder = (await granted(ann, "join", name="claude", intent="rate limits"))["holder"]
            item = (await granted(ann, "next", acquire=True))["item"]
            assert "Five failed attempts" in item["body"], item
            assert "Five failed attempts" in (await granted(ann, "show", id=item["id"]))["item"]["body"]
            await granted(ann, "claim", patterns=["src"])

            asker = (await granted(bob, "join", name="codex"))["holder"]
            assert (await refused(bob, "acquire", ids=[item["id"]]))["holder"] == holder
            assert "rate limits" in (await refused(bob, "claim", patterns=["src/app.txt"]))["message"]
            await granted(bob, "say", text="How long will you be?", to=item["id"])
            inbox = (await granted(ann, "status"))["inbox"]
            assert [(each["from"], each["text"]) for each in inbox["messages"]] == [(asker, "How long will you be?")]
            assert len(inbox["refusals"]) == 2, inbox
            assert "inbox" not in await granted(ann, "status")

        async with session("ann", NEW) as ann:
            joined = await granted(ann, "join", name="claude")
            assert (joined["holder"], joined["yours"]) == (holder, [item["id"]]) and "inbox" not in joined, joined
            git("-C", "ann", "switch", "-qc", "limits")
            Path("ann/src/app.txt").write_text("v2\n")
            git("-C", "ann", "commit", "-qm", "Limit the logins", "src")
            await granted(ann, "done", ids=[item["id"]], session=joined["session"])

        assert (await granted(bob, "show", id=item["id"]))["item"]["status"] == "under-review"
        git("-C", "ann", "push", "-q", "origin", "limits:main")
        assert (await granted(bob, "show", id=item["id"]))["item"]["status"] == "done"


async def two_sessions_on_one_connection() -> None:
    async with session("ann", NEW) as ann:
        both = [await granted(ann, "join", name="claude") for _ in range(2)]
        asks = [ann.call_tool("acquire", {"ids": ["BL-0001"], "session": each["session"]}) for each in both]
        race = await asyncio.gather(*asks)
        assert [result.is_error for result in race].count(False) == 1, race
        winner, loser = reversed(both) if race[0].is_error else both
        assert (await refused(ann, "release", ids=["BL-0001"], session=loser["session"]))["holder"] == winner["holder"]
        assert (await granted(ann, "next", acquire=True, session=loser["session"]))["item"]["id"] != "BL-0001"


async def a_race_and_a_kill() -> None:
    async with session("ann", OLD) as ann, session("bob", "auto") as bob:
        clients = {"ann": ann, "bob": bob}
        holders: dict[str, str] = {}
        for name, client in clients.items():
            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert "claim" in tools and "override" not in tools, tools
            holders[name] = (await granted(client, "join", name=name))["holder"]

        race = await asyncio.gather(*(each.call_tool("acquire", {"ids": ["BL-0001"]}) for each in clients.values()))
        assert [result.is_error for result in race].count(False) == 1, race
        winner, loser = ("bob", "ann") if race[0].is_error else ("ann", "bob")
        first, second = clients[winner], clients[loser]
        await granted(first, "claim", patterns=["src"])
        await refused(second, "claim", patterns=["src/app.txt"])

        os.kill(server_in(winner), signal.SIGKILL)
        await granted(second, "claim", patterns=["src/app.txt"], wait="4m")
        print(f"{winner} was killed, and its claim came free")
        assert (await refused(second, "acquire", ids=["BL-0001"]))["holder"] == holders[winner]


async def half_a_second_to_stop_with_a_slow_remote() -> None:
    async with session("ann", OLD) as ann, session("bob", NEW) as bob:
        await granted(ann, "claim", patterns=["src"])
        hook = Path("remote.git/hooks/pre-receive")
        hook.write_text("#!/bin/sh\nsleep 2\n")
        hook.chmod(0o755)
        for each, pause in (signal.SIGINT, 0.1), (signal.SIGTERM, 0.4), (signal.SIGKILL, 0):
            os.killpg(server_in("ann"), each)
            await asyncio.sleep(pause)
        # Silence would free the claim too, but would leave no event.
        deadline = time.monotonic() + 60
        while (await granted(bob, "log", id="src"))["events"][-1]["kind"] != "unclaim":
            assert time.monotonic() < deadline, "the claim was never dropped"
            await asyncio.sleep(0.5)
        hook.unlink()


async def roots_name_the_repository() -> None:
    Path("elsewhere").mkdir()
    for mode, item in (OLD, "BL-0001"), (NEW, "BL-0002"):
        async with session("elsewhere", mode, root="ann") as client:
            assert (await granted(client, "acquire", ids=[item]))["item"]["id"] == item


for check in (
    half_a_second_to_stop_with_a_slow_remote,
    a_whole_job_with_a_restart,
    two_sessions_on_one_connection,
    a_race_and_a_kill,
    roots_name_the_repository,
):
    print(f"== {check.__name__.replace('_', ' ')}", flush=True)
    Path(check.__name__).mkdir()
    with contextlib.chdir(check.__name__):
        git("clone", "-q", "--bare", "../start", "remote.git")
        git("clone", "-q", "remote.git", "ann")
        git("clone", "-q", "remote.git", "bob")
        asyncio.run(check())
