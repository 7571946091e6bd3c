"""Drives a headless Chromium through the DevTools protocol, over a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess
from pathlib import Path
from typing import Any, Union

Message = dict[str, Any]
PATIENCE_S = 120


class Chromium:
    """One tab. `events` holds what it has reported since its page was opened."""

    def __init__(self, profile: Path) -> None:
        program = shutil.which("chromium")
        if program is None:
            raise SystemExit("chromium is missing; on Debian, install the package chromium")
        flags = ["--headless", "--remote-debugging-pipe", f"--user-data-dir={profile}",
                 "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        if os.geteuid() == 0:  # it does not start as root otherwise
            flags.append("--no-sandbox")
        # It reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.unread = b""
        self.sent = 0
        self.runs_scripts = True
        self.session: Message = {}
        self.events: list[Message] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        self.session = {}
        self.send("Browser.close", {})
        try:
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()

    def send(self, method: str, params: Message) -> None:
        assert self.process.stdin
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()

    def receive(self) -> Message:
        assert self.process.stdout
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE_S)
            more = os.read(self.process.stdout.fileno(), 1 << 20) if ready else b""
            if not more:
                raise SystemExit("Chromium stopped answering")
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message: Message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **params: Any) -> Message:
        self.send(method, params)
        while (message := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in message, f"{method}: {message['error']}"
        result: Message = message["result"]
        return result

    def reported(self, method: str) -> list[Message]:
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path: Union[Path, str], scripts: bool = True, fragment: str = "") -> None:
        """`fragment` is for a page that is not open already, or it would not be loaded."""
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.runs_scripts = scripts
        self.events = []
        self.call("Page.navigate", url=(path if isinstance(path, str) else path.as_uri())
                  + fragment)
        self.wait_for_load()

    def reload(self) -> None:
        self.events = []
        self.call("Page.reload")
        self.wait_for_load()

    def wait_for_load(self) -> None:
        while not self.reported("Page.loadEventFired"):
            self.receive()
        self.settle()

    def back(self) -> None:
        history = self.call("Page.getNavigationHistory")
        self.events = []
        self.call("Page.navigateToHistoryEntry",
                  entryId=history["entries"][history["currentIndex"] - 1]["id"])
        while not self.reported("Page.frameStoppedLoading"):
            self.receive()
        self.settle()

    def settle(self) -> None:
        """Waits for the frames in which a page answers a new size, address or report. Until
        then its hints come and go, and move what is below them."""
        if self.runs_scripts:
            self.value("(async () => { for (let i = 0; i < 3; i++) "
                       "await new Promise(requestAnimationFrame); })()")

    def emulate(self, width: int, scheme: str = "light", media: str = "screen") -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", media=media,
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.settle()

    def value(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, f"{expression}: {answer['result']}"
        return answer["result"].get("value")

    def each(self, selector: str, expression: str) -> list[Any]:
        """The expression's value for each element `e` that matches and can be seen."""
        return list(self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                               f".filter(e => e.checkVisibility()).map(e => {expression})"))

    def in_view(self, selector: str) -> list[str]:
        """The text of each match that lies wholly in the window, with nothing over it."""
        return [text for text in self.each(selector, """{
            const box = e.getBoundingClientRect();
            const corners = [[box.left + 3, box.top + 3], [box.right - 3, box.bottom - 3]];
            return corners.every(at => e.contains(document.elementFromPoint(...at))) ?
                e.textContent : null;
        }""") if text is not None]

    def click(self, selector: str) -> None:
        """With the mouse, so that whatever covers the element gets the click instead."""
        self.settle()
        boxes = self.each(selector, "(e.scrollIntoView({block: 'center'}), "
                                    "e.getBoundingClientRect().toJSON())")
        assert boxes, f"no {selector} can be seen"
        box = boxes[-1]
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                      x=box["x"] + min(box["width"], 60) / 2, y=box["y"] + box["height"] / 2)

    def press(self, selector: str, key: str = "Enter") -> None:
        assert self.each(selector, "e.focus()"), f"no {selector} can be seen"
        self.key(key)

    def key(self, key: str) -> None:
        code, text = {"Enter": (13, "\r"), "ArrowDown": (40, ""), "ArrowRight": (39, ""),
                      "Tab": (9, ""), "Escape": (27, ""), "Delete": (46, "")}[key]
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                      windowsVirtualKeyCode=code)

    def screenshot(self, path: Path, most_height: int = 6000) -> None:
        width, height = self.value("[innerWidth, document.documentElement.scrollHeight]")
        shot = self.call("Page.captureScreenshot", captureBeyondViewport=True, clip={
            "x": 0, "y": 0, "width": width, "height": min(height, most_height), "scale": 1})
        path.write_bytes(base64.b64decode(shot["data"]))

    def assert_quiet(self, *own: str) -> None:
        """Since its page was opened: no console message, and no request but for these addresses."""
        said = [self.reported(method) for method in
                ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")]
        assert not any(said), f"the console shows {said}"
        urls = {sent["request"]["url"] for sent in self.reported("Network.requestWillBeSent")}
        others = [url for url in urls - set(own) if not url.startswith(("data:", "blob:"))]
        assert not others, f"it requested {others}"
