"""The browser view in headless Chromium, used as a person would use it."""

import base64
import contextlib
import re
import select
import shutil
import socket
import threading
import time
from urllib.parse import urlsplit

import numpy as np
import pytest

PATIENCE = 120.0
_FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    # Nothing can leave the machine, even if the page tries; `requests` shows whether it did.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_NO_DRAWING = """for (const what of ["Arrays", "Elements", "ArraysInstanced", "ElementsInstanced"])
    WebGL2RenderingContext.prototype[`draw${what}`] = () => {};"""
_PICTURES = """async (count) => {
    const scene = document.querySelector("canvas[data-engine]"), frames = [];
    const { width, height } = scene;
    const copy = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    while (frames.length < count) {
        await new Promise(requestAnimationFrame);
        copy.fillStyle = "white";
        copy.fillRect(0, 0, width, height);
        copy.drawImage(scene, 0, 0);
        const bytes = copy.getImageData(0, 0, width, height).data;
        frames.push(btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")));
    }
    return [height, width, frames];
}"""


def until(condition, what, meanwhile=lambda: time.sleep(0.02)):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        meanwhile()
    return result


def connect(url, origin):
    """A WebSocket to the view, as a page from `origin` would open it."""
    import viser
    from websockets.sync.client import connect

    protocols = [f"viser-v{viser.__version__}"]
    address = url.replace("http", "ws")
    return connect(address, origin=origin, subprotocols=protocols, proxy=None, max_size=None)


@contextlib.contextmanager
def chromium():
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs chromium")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        with contextlib.closing(browser):
            yield browser


class Cable:
    """A relay on loopback to the view at `url`. Once cut it passes nothing, and closes nothing."""

    def __init__(self, url):
        self._port = urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._peers = {}
        self._cut = threading.Event()
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def cut(self):
        self._cut.set()
        self._thread.join()

    def close(self):
        self.cut()
        for end in [self._listener, *self._peers]:
            end.close()

    def _relay(self):
        while not self._cut.is_set():
            for end in select.select([self._listener, *self._peers], [], [], 0.05)[0][:1]:
                if end is self._listener:
                    near, far = end.accept()[0], socket.create_connection(("127.0.0.1", self._port))
                    self._peers |= {near: far, far: near}
                    continue
                with contextlib.suppress(OSError):
                    if data := end.recv(1 << 20):
                        self._peers[end].sendall(data)
                        continue
                other = self._peers.pop(end)
                self._peers.pop(other).close()
                other.close()


class Page:
    """An open page, with a record of its console errors and of every address it asked for."""

    def __init__(self, browser, url, width=700, height=360, sharpness=0.1, scene=False, **options):
        """Software rendering is slow, so the scene is hidden, and not drawn, unless asked for."""
        size = {"width": width, "height": height}
        self.tab = tab = browser.new_page(viewport=size, **options)
        tab.set_default_timeout(1000 * PATIENCE)
        self.errors, self.requests = [], []
        tab.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        tab.on("pageerror", lambda error: self.errors.append(str(error)))
        tab.context.on("request", lambda request: self.requests.append(request.url))
        tab.on("websocket", lambda socket: self.requests.append(socket.url))
        if not scene:
            tab.add_init_script(_NO_DRAWING)
        tab.goto(f"{url}/?fixedDpr={sharpness}")
        tab.wait_for_selector("#robocn-panel", state="attached")
        if not scene:
            self.hide_scene()
        tab.wait_for_selector("#robocn-place", state="attached")

    def hide_scene(self):
        self.tab.add_style_tag(content="#root { display: none }")

    def close(self):
        self.tab.close()
        # viser itself logs that at the start of each drag.
        assert [error for error in self.errors if "passive event listener" not in error] == []

    def hosts(self):
        parts = map(urlsplit, self.requests)
        return {part.hostname for part in parts if part.scheme not in ("data", "blob")}

    def text(self, name):
        return self.tab.evaluate("id => document.getElementById(id)?.textContent", f"robocn-{name}")

    def numbers(self, name):
        return [float(word) for word in re.findall(r"-?[\d.]+", self.text(name))]

    def until(self, condition, what):
        return until(condition, what, lambda: self.tab.wait_for_timeout(50))

    def reads(self, name, words):
        self.until(lambda: words in self.text(name), f"{words!r} in the {name}")

    def input(self, label):
        return self.tab.get_by_label(label, exact=True)

    def value(self, label):
        return float(self.input(label).input_value())

    def type(self, label, text, delay=0):
        """Key by key, `delay` milliseconds each, over what is there."""
        box = self.input(label)
        box.select_text()
        self.tab.keyboard.type(str(text), delay=delay)

    def enter(self, label, text, delay=0):
        self.type(label, text, delay)
        self.tab.keyboard.press("Enter")

    def press(self, button):
        self.tab.get_by_role("button", name=button, exact=True).click()

    def scene_point(self, across, down):
        """The pixel at these fractions of the scene."""
        box = self.tab.locator("#root").bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def drag(self, start, end):
        self.tab.mouse.move(*self.scene_point(*start))
        self.tab.mouse.down()
        self.tab.mouse.move(*self.scene_point(*end), steps=4)
        self.tab.mouse.up()

    def pictures(self, count=1):
        """The scene in so many animation frames in a row, as an array of RGB images."""
        height, width, frames = self.tab.evaluate(_PICTURES, count)
        pixels = np.frombuffer(b"".join(map(base64.b64decode, frames)), np.uint8)
        return pixels.reshape(count, height, width, 4)[..., :3].astype(int)
