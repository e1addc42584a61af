"""A model on loopback for clients.sh. It locks BL-2 if it has the tool, writes src/new.txt, and ends its turn.
Given the brief of a `run --next`, it writes that item's file instead.

usage: scripted_model.py FOLDER. It writes its port to FOLDER/port, and adds each request to FOLDER/heard. As a proxy it
refuses everything, so a client that is pointed at it reaches no other host.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

FOLDER = Path(sys.argv[1])
FILE = str(FOLDER / "ann/src/new.txt")
PATCH = "*** Begin Patch\n*** Add File: notes.txt\n+x\n*** Add File: src/new.txt\n+x\n*** End Patch\n"
WRITING_TOOLS: dict[str, Json] = {
    "Write": {"file_path": FILE, "content": "x\n"},
    "write_file": {"file_path": FILE, "content": "x\n"},
    "write": {"filePath": FILE, "content": "x\n"},
    "create": {"path": FILE, "file_text": "x\n"},
}
LOCK = {"ids": ["BL-2"]}


def next_call(tools: list[str], answered: int) -> tuple[str, Json] | None:
    """The tool to call, with its arguments, once so many calls have been answered."""
    calls = [(name, LOCK) for name in tools if re.search("backlock.*acquire$", name)]
    calls += [(name, WRITING_TOOLS[name]) for name in tools if name in WRITING_TOOLS][:1]
    return calls[answered] if answered < len(calls) else None


def item_work(request: Json) -> tuple[str, str] | None:
    """The file and the line that a brief calls for. BL-0002 is wrong until the brief has the test's complaint."""
    text = json.dumps(request)
    brief = re.search(r"backlock set (BL-\d+) --status done", text)
    if brief is None or "Work on this item alone" not in text:
        return None
    return f"{brief[1]}.txt", "draft" if brief[1] == "BL-0002" and "A DRAFT IS LEFT" not in text else "final"


def anthropic(request: Json) -> list[Json]:
    """For Claude Code, Copilot and OpenCode."""
    answered = json.dumps(request["messages"]).count('"tool_result"')
    block: Json = {"type": "text", "text": ""}
    delta, stop = {"type": "text_delta", "text": "Finished."}, "end_turn"
    call = next_call([tool["name"] for tool in request.get("tools", [])], answered)
    if work := item_work(request):
        call = None if answered else ("Bash", {"command": f"echo {work[1]} >{work[0]}"})
    if call:
        block = {"type": "tool_use", "id": f"toolu_{answered}", "name": call[0], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}, "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": f"msg_{answered}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "usage": usage,
    }
    return [
        {"type": "message_start", "message": {**message, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(request: Json) -> list[Json]:
    """For Codex."""
    server = "mcp__backlock"
    lock = {"type": "function_call", "namespace": server, "name": "acquire", "arguments": json.dumps(LOCK)}
    items: list[Json] = [
        *([{**lock, "call_id": "call_0"}] if server in json.dumps(request) else []),
        {"type": "custom_tool_call", "call_id": "call_1", "name": "apply_patch", "input": PATCH},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Finished."}]},
    ]
    if work := item_work(request):
        patch = f"*** Begin Patch\n*** Add File: {work[0]}\n+{work[1]}\n*** End Patch\n"
        items = [{**items[-2], "input": patch}, items[-1]]
    item = items[sum(each.get("type", "").endswith("_output") for each in request["input"])]
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1"}},
    ]


def google(request: Json) -> list[Json]:
    """For Gemini."""
    tools = [tool["name"] for group in request.get("tools", []) for tool in group.get("functionDeclarations", [])]
    call = next_call(tools, json.dumps(request["contents"]).count('"functionResponse"'))
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Finished."}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        endings = {"/messages": anthropic, "/responses": openai, ":streamGenerateContent": google}
        path = self.path.split("?")[0]
        answer = next((answer for ending, answer in endings.items() if path.endswith(ending)), None)
        if answer is None:
            return self.send_error(404)
        with (FOLDER / "heard").open("ab") as heard:
            heard.write(body + b"\n")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in answer(json.loads(body)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def do_CONNECT(self) -> None:
        self.send_error(403)


server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
(FOLDER / "port").write_text(str(server.server_port))
server.serve_forever()
