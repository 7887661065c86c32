"""A viser server fit to steer a robot: private by default, and aware of a page that has gone.

viser's page draws the scene. The panel is put into that page, and has a WebSocket of its own on
the same port. viser has no public way to either, so this module alone uses private ones, and
setup.py holds viser to the minor version that it is tested with.
"""

from __future__ import annotations

import asyncio
import contextlib
import io
import ipaddress
import json
import socket
import warnings
from collections.abc import Callable
from importlib import resources
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from robocn_ros.core.errors import SettingsError, require
from robocn_ros.viewer.command_queue import CommandQueue, PageOrder
from robocn_ros.viewer.settings import ViewerSettings

if TYPE_CHECKING:
    from viser import ViserServer
    from viser.infra import WebsockClientConnection
    from websockets.asyncio.server import ServerConnection

INSTALL = "pip install 'viser>=1.1,<1.2' 'trimesh>=4.6,<5' pycollada"
_PING_PERIOD = 0.25


class Server:
    """Serves the page on threads of its own.

    Args:
        queue: Is given the pages' orders, and told which pages are still there.
        report: Gives what the panel of a page should show, as JSON.
    """

    viser: ViserServer

    def __init__(
        self, settings: ViewerSettings, queue: CommandQueue, report: Callable[[int], str]
    ) -> None:
        self._queue, self._report = queue, report
        library = require("viser", "the browser view", INSTALL)
        host = settings.viewer_host.strip()
        address = _usable_address(host)
        self._private = address.is_loopback
        with contextlib.redirect_stdout(io.StringIO()):  # Its banner.
            self.viser = library.ViserServer(str(address), settings.viewer_port, verbose=False)
        # Sharing would open a tunnel to the robot through a public relay.
        self.viser.request_share_url = lambda *_, **__: None
        self._sockets = self.viser._websock_server
        self._sockets.on_client_connect(self._admit)
        self._sockets.queue_message(library._messages.RunJavascriptMessage(_script()))
        shown = socket.gethostname() if address.is_unspecified else host
        self.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{self.viser.get_port()}"

    def watched(self) -> bool:
        """Whether any page is open."""
        return bool(self.viser.get_clients())

    def close(self) -> None:
        """Drop the pages and free the port."""
        # Drawing may still be loading meshes; that is no reason to keep a shutdown waiting.
        warnings.filterwarnings("ignore", "Queued a .* on a closed connection")
        loop = self.viser.get_event_loop()
        for connection in list(self._sockets._live_connections.values()):
            # A polite close would wait ten seconds for a page that has stopped reading.
            loop.call_soon_threadsafe(connection.transport.abort)
        with contextlib.redirect_stdout(io.StringIO()):
            self.viser.stop()

    async def _admit(self, page: WebsockClientConnection) -> None:
        connection = self._sockets._live_connections[page.client_id]
        headers = connection.request.headers
        if not is_own_page(headers.get("Origin"), headers.get("Host", ""), self._private):
            await connection.close(1008, "not this view's own page")
        elif connection.request.path.endswith("/panel"):
            await self._serve_panel(page.client_id, connection)

    async def _serve_panel(self, page: int, connection: ServerConnection) -> None:
        """Until it closes. viser, which has been kept waiting, then finds nothing to do."""
        from websockets.exceptions import ConnectionClosed

        async def keep_watch() -> None:
            with contextlib.suppress(ConnectionClosed):
                while True:
                    self._queue.heard(page)
                    await asyncio.sleep(_PING_PERIOD)
                    await (await connection.ping())

        self._queue.heard(page)
        watch = asyncio.create_task(keep_watch())
        try:
            with contextlib.suppress(ConnectionClosed):
                async for message in connection:
                    if message:
                        self._queue.put(PageOrder(page, *map(str, json.loads(message))))
                    else:
                        await connection.send(self._report(page))
        finally:
            watch.cancel()
            self._queue.closed(page)


def _script() -> str:
    """What builds the panel in a page."""
    import viser

    folder = resources.files("robocn_ros.viewer") / "page"
    script, html, css = (
        (folder / f"panel.{end}").read_text("utf-8") for end in ("js", "html", "css")
    )
    given = {"html": html, "css": css, "protocol": f"viser-v{viser.__version__}"}
    return f"const {{ {', '.join(given)} }} = {json.dumps(given)};\n{script}"


def is_own_page(origin: str | None, host: str, private: bool) -> bool:
    """Whether a connection with those headers comes from the page that we served.

    Browsers let any site open a WebSocket to this machine, and any site can point a name of its
    own at loopback.
    """
    if origin is not None and urlsplit(origin).netloc.lower() != host.lower():
        return False
    name = urlsplit(f"//{host}").hostname or ""
    try:
        return not private or name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _usable_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """viser waits for ever on an address that it cannot bind, so try it first."""
    try:
        family, kind, _, _, place = min(socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM))
        with socket.socket(family, kind) as probe:
            probe.bind(place)
    except (OSError, UnicodeError) as error:
        raise SettingsError(
            f"cannot listen on {host!r:.60}: {error}", setting="viewer_host"
        ) from None
    return ipaddress.ip_address(place[0])
