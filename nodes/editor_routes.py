"""The HTTP routes behind the editor's previews. Each runs on a worker thread, imports included."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable

from aiohttp import web

from ..videoanydoor_core.errors import InputError

PREFIX = "/videoanydoor/editor"
_STRIP = "/clips/{strip:[0-9a-f]{32}}"


def _open_clip(request: web.Request) -> web.Response:
    from .editor_filmstrip import publish_picture, publish_video

    publish = publish_picture if request.query.get("kind") == "picture" else publish_video
    return web.json_response(publish(request.query.get("file", "")))


def _describe_clip(request: web.Request) -> web.Response:
    from .editor_filmstrip import describe

    return web.json_response(describe(request.match_info["strip"]))


def _frame(request: web.Request) -> web.Response:
    from .editor_filmstrip import frame_jpeg

    jpeg = frame_jpeg(request.match_info["strip"], int(request.match_info["index"]))
    return web.Response(body=jpeg, content_type="image/jpeg", headers={"Cache-Control": "private, max-age=86400"})


def _guides(request: web.Request) -> web.Response:
    from .editor_guides import guides_for

    return web.json_response(guides_for(request.match_info["strip"], request["body"]))


def _cutout(request: web.Request) -> web.Response:
    from .editor_cutouts import publish_file

    query = request.query
    masked = query.get("masked") == "true"
    return web.json_response(publish_file(query.get("file", ""), masked, query.get("polarity", "auto")))


def _off_the_loop(handler: Callable[[web.Request], web.Response]) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def respond(request: web.Request) -> web.Response:
        request["body"] = await request.read()
        try:
            return await asyncio.to_thread(handler, request)
        except InputError as error:
            return web.json_response({"error": str(error)}, status=400)

    return respond


def register() -> None:
    # A script that uses the nodes has no server, and should not pay for importing one.
    server = getattr(getattr(sys.modules.get("server"), "PromptServer", None), "instance", None)
    if server is None:
        return
    handlers = {
        "/clip": _open_clip,
        "/cutout": _cutout,
        _STRIP: _describe_clip,
        _STRIP + "/frames/{index:[0-9]{1,9}}": _frame,
    }
    for route, handler in handlers.items():
        server.routes.get(PREFIX + route)(_off_the_loop(handler))
    server.routes.post(PREFIX + _STRIP + "/guides")(_off_the_loop(_guides))
