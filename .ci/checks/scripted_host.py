"""A git host's web side on loopback for recipes.sh: the list of requests, and private downloads.

usage: scripted_host.py FOLDER. It writes its port to FOLDER/port and serves the files below FOLDER to the token `read`.
To the token `write` it lists the lines `BRANCH TARGET [fork]` of FOLDER/requests, two a page, and adds to them.
"""

import base64
import json
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

FOLDER = Path(sys.argv[1])
REQUESTS = FOLDER / "requests"
GITHUB, GITLAB = "/api/repos/team/shop/pulls", "/api/projects/1/merge_requests"


def described(path: str, branch: str, target: str, origin: str = "") -> dict[str, object]:
    source = 2 if origin == "fork" else 1
    if path == GITHUB:
        return {"head": {"ref": branch, "repo": {"id": source}}, "base": {"ref": target, "repo": {"id": 1}}}
    return {"source_branch": branch, "target_branch": target, "source_project_id": source, "target_project_id": 1}


class Host(SimpleHTTPRequestHandler):
    def answer(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("WWW-Authenticate", 'Basic realm="host"')
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def token(self) -> str:
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        return base64.b64decode(value).decode().partition(":")[2] if scheme == "Basic" else value

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if self.token() != ("write" if url.path in (GITHUB, GITLAB) else "read"):
            return self.answer(401, {"message": "Bad credentials"})
        if url.path not in (GITHUB, GITLAB):
            return super().do_GET()
        end = 2 * int(parse_qs(url.query)["page"][0])
        self.answer(
            200, [described(url.path, *line.split()) for line in REQUESTS.read_text().splitlines()[end - 2 : end]]
        )

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        keys = {GITHUB: ("head", "base"), GITLAB: ("source_branch", "target_branch")}[self.path]
        line, known = " ".join(body[key] for key in keys), REQUESTS.read_text()
        if self.token() != "write" or (FOLDER / "no-requests").exists():
            return self.answer(403, {"message": "This token may not open requests"})
        if line in known.splitlines() or not body["title"]:
            return self.answer(422, {"message": "A request exists already, or has no title"})
        REQUESTS.write_text(f"{known}{line}\n")
        self.answer(201, {})


server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Host, directory=str(FOLDER)))
(FOLDER / "port").write_text(str(server.server_port))
server.serve_forever()
