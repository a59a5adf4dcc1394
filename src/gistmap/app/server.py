"""The app's routes, and the checks that keep other people and other sites out."""

import json
import secrets
import socket
import webbrowser
from collections.abc import Callable
from contextlib import closing, suppress
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from gistmap.app import views
from gistmap.app.projects import Projects, decide, download, edit, undo
from gistmap.app.starting import MOST_BYTES, Setups
from gistmap.feedback import InputError, listening
from gistmap.project import open_project
from gistmap.report.page import assets, packed, page

_SCRIPTS = "server parts queue check code codes history pictures start shell"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_MOST_JSON_BYTES = 50_000_000
# Each takes the project, and then the address's query or the request's body.
_VIEWS: dict[str, Callable[..., Any]] = {
    "version": views.version,
    "view": views.view,
    "item": views.item,
    "row": views.whole_row,
    "document": views.document,
    "search": views.search,
    "brief": lambda project, id: {"brief": project.brief(id)},
    "download": download,
}
_CHANGES: dict[str, Callable[..., int]] = {"decide": decide, "edit": edit, "undo": undo}


def serve(folder: str | None, port: int, opens_browser: bool) -> None:
    """Print the address, and serve until Ctrl-C. Then bring the projects' files up to date."""
    with closing(Projects()) as projects, TemporaryDirectory(prefix="gistmap-") as uploads:
        chosen = f"&project={projects.remember(open_project(folder))}" if folder else ""
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError):
            raise InputError(f"Port {port} isn't free. Choose another --port.") from None
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        with listener, closing(Setups(uploads, projects)) as setups, suppress(KeyboardInterrupt):
            address = f"http://127.0.0.1:{port}/?token={token}{chosen}"
            print(address, flush=True)
            if opens_browser:
                webbrowser.open(address)
            app = application(projects, setups, port, token)
            config = uvicorn.Config(app, log_level="warning", ws="none", lifespan="off")
            uvicorn.Server(config).run([listener])


def application(projects: Projects, setups: Setups, port: int, token: str) -> Starlette:
    hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
    script, style = assets("app", "{}.js", _SCRIPTS), assets("app", "{}.css", "app")
    html = page("gistmap", script, style, "<h1>The app needs JavaScript</h1>")

    def answer(route: str, id: str, asked: dict[str, Any]) -> Any:
        method, name = route.split()
        if route == "GET start":
            return {"recent": projects.recent(), "most_bytes": MOST_BYTES}
        if route == "GET progress":
            return setups.progress(**asked)
        if route in ("POST preview", "POST run"):
            return getattr(setups, name)(projects.get(id) if id else None, **asked)
        # The run has already said what there is to say of these rows.
        with listening(lambda _: None):
            if method == "GET" and name in _VIEWS:
                return _VIEWS[name](projects.get(id), **asked)
            if method == "POST" and name in _CHANGES:
                batch = _CHANGES[name](projects.get(id), **asked)
                projects.write_when_settled(id)
                return {"batch": batch}
        return PlainTextResponse("There is no such page.", 404)

    async def respond(request: Request) -> Response:
        asked = dict(request.query_params)
        host, given = request.headers.get("host"), asked.pop("token", "")
        # A site that points its own name at this computer fails the first check, and one that only
        # sends requests here fails the second.
        is_ours = host in hosts and request.headers.get("origin") in (None, f"http://{host}")
        if not (is_ours and secrets.compare_digest(given.encode(), token.encode())):
            return PlainTextResponse("Open the address that `gistmap open` printed.", 403)
        if "name" not in request.path_params:
            return HTMLResponse(html)
        route, id = f"{request.method} {request.path_params['name']}", asked.pop("project", "")
        size = int(request.headers.get("content-length", MOST_BYTES + 1)) * (route[0] == "P")
        if size > (most := MOST_BYTES if route == "POST upload" else _MOST_JSON_BYTES):
            return PlainTextResponse(f"That is over the limit of {most // 10**6} MB.", 413)
        if route == "POST upload":
            with setups.new_file(size, **asked) as file:
                async for chunk in request.stream():
                    file.write(chunk)
            return Response()
        asked |= json.loads(await request.body() or "{}")
        found = await run_in_threadpool(answer, route, id, asked)
        if isinstance(found, Response):
            return found
        content = await run_in_threadpool(lambda: packed(found).encode("utf-8", "replace"))
        return Response(content, media_type="application/json")

    async def endpoint(request: Request) -> Response:
        try:
            response = await respond(request)
        except (InputError, OSError) as error:
            response = PlainTextResponse(str(error), 400)
        response.headers.update(_HEADERS)
        return response

    api = Route("/api/{name}", endpoint, methods=["GET", "POST"])
    return Starlette(routes=[Route("/", endpoint), api])
