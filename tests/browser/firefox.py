"""A smoke test of the planner's page in Firefox, which is driven by WebDriver BiDi."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import websocket

from chromium import PATIENCE_S, Message
from planner_page import SETTLED

# A new profile would call its maker's servers, so its proxy is a closed port of this machine.
PREFERENCES = {"network.proxy.type": 1, "network.proxy.http": "127.0.0.1",
               "network.proxy.http_port": 9, "network.proxy.ssl": "127.0.0.1",
               "network.proxy.ssl_port": 9, "network.proxy.failover_direct": False,
               "network.proxy.allow_bypass": False, "network.dns.disabled": True}


class Firefox:
    """One tab. `events` holds its console's messages and its requests."""

    def __init__(self, profile: Path) -> None:
        program = shutil.which("firefox-esr") or shutil.which("firefox")
        if program is None:
            raise SystemExit("Firefox is missing; on Debian, install the package firefox-esr")
        profile.mkdir()
        (profile / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            [program, "--headless", "--no-remote", "--profile", str(profile),
             "--remote-debugging-port=0"],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        assert self.process.stderr
        address = next(filter(None, (re.search(r"ws://\S+", line) for line in self.process.stderr)))
        self.socket = websocket.create_connection(
            f"{address[0]}/session", timeout=PATIENCE_S, suppress_origin=True,
            http_no_proxy=["127.0.0.1"])
        self.sent = 0
        self.events: list[Message] = []
        self.call("session.new", capabilities={})
        self.tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"],
                  contexts=[self.tab])

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate(timeout=PATIENCE_S)

    def call(self, method: str, **params: Any) -> Message:
        self.sent += 1
        self.socket.send(json.dumps({"id": self.sent, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv())).get("id") != self.sent:
            self.events.append(message)
        assert message["type"] == "success", f"{method}: {message}"
        result: Message = message["result"]
        return result

    def text(self, expression: str) -> str:
        answer = self.call("script.evaluate", expression=expression, target={"context": self.tab},
                           awaitPromise=True)
        assert answer["type"] == "success", f"{expression}: {answer}"
        return str(answer["result"].get("value"))

    def click(self, selector: str) -> None:
        self.text(f"document.querySelector({json.dumps(selector)}).click()")


def use_each_screen(url: str, profile: Path) -> Any:
    """Returns the JSON report of the job that the page opens on."""
    browser = Firefox(profile)
    try:
        browser.call("browsingContext.navigate", context=browser.tab, url=url, wait="complete")
        for view, words in (("eval", "llama3-70b"), ("compare", "Comparison"), ("sweep", "Sweep"),
                            ("tune", "Trials"), ("plan", "llama3-70b")):
            assert browser.text(SETTLED) == "done"
            browser.click(f"nav [value={view}]")
            assert browser.text(SETTLED) == "done", view
            assert browser.text("document.title").startswith(words), view
        browser.click("[data-offer=report]")
        report = browser.text("""new Promise(resolve => setTimeout(() => {
            const menu = document.getElementById('offer-file');
            menu.value = 'plan.json';
            menu.dispatchEvent(new Event('change'));
            resolve(document.getElementById('offer-text').value);
        }))""")
        urls = [event["params"].get("request", {}).get("url", "") for event in browser.events]
        loud = [event for event, asked in zip(browser.events, urls)
                if not asked.startswith((url, "data:", "blob:"))]
        assert not loud, f"Firefox logged or requested {loud}"
        return json.loads(report)
    finally:
        browser.close()
