"""A viser server fit to steer a robot: private by default, and aware of a page that has gone.

viser has no public way to a page's connection, so this module alone uses a private one, and
setup.py holds viser to the minor version that it is tested with.
"""

from __future__ import annotations

import asyncio
import contextlib
import io
import ipaddress
import socket
import warnings
from collections.abc import Coroutine
from typing import Any
from urllib.parse import urlsplit

from robocn_ros.core.errors import SettingsError, require
from robocn_ros.viewer.settings import ViewerSettings

INSTALL = "pip install 'viser>=1.1,<1.2' pycollada"


class Server:
    """Serves the page on threads of its own.

    Attributes:
        viser: The ViserServer.
    """

    def __init__(self, settings: ViewerSettings) -> None:
        library = require("viser", "the browser view", INSTALL)
        host = settings.viewer_host.strip()
        address = _usable_address(host)
        self._private = address.is_loopback
        with contextlib.redirect_stdout(io.StringIO()):  # Its banner.
            self.viser = library.ViserServer(str(address), settings.viewer_port, verbose=False)
        # Sharing would open a tunnel to the robot through a public relay.
        self.viser.request_share_url = lambda *_, **__: None
        self._tasks: set[asyncio.Task[None]] = set()
        self._sockets = self.viser._websock_server
        self._sockets.on_client_connect(self._admit)
        shown = socket.gethostname() if address.is_unspecified else host
        self.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{self.viser.get_port()}"

    def watched(self) -> bool:
        """Whether any page is open."""
        return bool(self.viser.get_clients())

    def spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        """From a callback, start a task that `close` will end."""
        task = asyncio.get_running_loop().create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def answers(self, page: int, patience: float) -> bool:
        """Whether the browser of that page answers a ping within `patience` seconds."""

        async def ping() -> None:
            await (await self._sockets._live_connections[page].ping())

        try:
            await asyncio.wait_for(ping(), patience)
        except Exception:  # Gone, closed or silent: websockets has an error for each.
            return False
        return True

    def close(self) -> None:
        """Drop the pages and free the port."""
        # Drawing may still be loading meshes; that is no reason to keep a shutdown waiting.
        warnings.filterwarnings("ignore", "Queued a .* on a closed connection")
        loop = self.viser.get_event_loop()
        for task in list(self._tasks):
            loop.call_soon_threadsafe(task.cancel)
        for connection in list(self._sockets._live_connections.values()):
            # A polite close would wait ten seconds for a page that has stopped reading.
            loop.call_soon_threadsafe(connection.transport.abort)
        with contextlib.redirect_stdout(io.StringIO()):
            self.viser.stop()

    async def _admit(self, page: Any) -> None:
        connection = self._sockets._live_connections[page.client_id]
        headers = connection.request.headers
        if not is_own_page(headers.get("Origin"), headers.get("Host", ""), self._private):
            await connection.close(1008, "not this view's own page")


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
