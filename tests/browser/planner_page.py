"""The planner's page in Chromium, with the things that a user does on it."""

import json
from pathlib import Path
from typing import Any, Optional
from urllib.parse import urlencode

from chromium import Chromium

DESK, PHONE = 1360, 390

# Resolves with the phase, once the page has stopped working.
SETTLED = """new Promise(resolve => {
    const look = () => document.body.dataset.phase === 'working' ||
        resolve(document.body.dataset.phase);
    new MutationObserver(look).observe(document.body, {attributes: true});
    look();
})"""


def field(key: str) -> str:
    return f'[data-key="{key}"]'


class PlannerPage:
    def __init__(self, browser: Chromium, url: str) -> None:
        self.browser = browser
        self.url = url

    def open(self, *parts: tuple[str, str], width: int = DESK, scheme: str = "light") -> str:
        """Loads the page anew, with these parts in its address."""
        self.browser.open("about:blank")
        self.browser.emulate(width, scheme)
        self.browser.open(self.url, fragment="#" + urlencode(parts) if parts else "")
        return self.wait()

    def wait(self) -> str:
        """Returns "done", or "old" if there is no new answer."""
        return str(self.browser.value(SETTLED))

    def text(self, selector: str) -> str:
        """Of the matches that can be seen; of a field, its value."""
        return "\n".join(self.browser.each(
            selector, "e.matches('input, select, textarea') ? e.value : e.textContent"))

    def job(self) -> str:
        return str(self.browser.value("document.getElementById('yaml').value"))

    def title(self) -> str:
        return self.text("#report h1")

    def start_typing(self, selector: str, text: str) -> None:
        assert self.browser.each(selector, "(e.focus(), e.select())"), f"no {selector} can be seen"
        if text:
            self.browser.call("Input.insertText", text=text)
        else:
            self.browser.key("Delete")

    def type(self, selector: str, text: str) -> str:
        self.start_typing(selector, text)
        return self.wait()

    def choose(self, selector: str, value: str) -> str:
        chosen = self.browser.each(selector, f"""{{
            e.value = {json.dumps(value)};
            e.dispatchEvent(new Event('input', {{bubbles: true}}));
            e.dispatchEvent(new Event('change', {{bubbles: true}}));
            return e.value;
        }}""")
        assert chosen == [value], f"{selector} does not offer {value}"
        return self.wait()

    def click(self, selector: str) -> str:
        self.browser.click(selector)
        return self.wait()

    def drop(self, *paths: Path) -> str:
        """Waits for the files to be read, which shows as a change of phase."""
        self.browser.value("""void (window.dropped = new Promise(resolve => new MutationObserver(
            resolve).observe(document.body, {attributeFilter: ['data-phase']})))""")
        data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            self.browser.call("Input.dispatchDragEvent", type=kind, x=300, y=20, data=data)
        self.browser.value("dropped.then(() => null)")
        return self.wait()

    def go(self, steps: int) -> str:
        """Back, or with a positive number forward."""
        self.browser.value("new Promise(done => { addEventListener('popstate', () => done()); "
                           f"history.go({steps}); }})")
        return self.wait()

    def offered(self) -> str:
        """The text in the open dialog, once it is written."""
        self.browser.value("""new Promise(function look(resolve) {
            const about = document.getElementById('offer-about').textContent;
            about.startsWith('Writing') ? setTimeout(look, 5, resolve) : resolve();
        })""")
        return self.text("#offer-text")

    def take(self, what: str, name: Optional[str] = None) -> str:
        """The text that a button of the toolbar offers, or that of the file `name` there."""
        self.browser.click(f"[data-offer={what}]")
        self.offered()
        if name and self.browser.each("#offer-file", "true"):
            self.choose("#offer-file", name)
        text = self.offered()
        self.browser.key("Escape")
        return text

    def report(self) -> Any:
        view = self.browser.value("document.querySelector('nav [aria-current]').value")
        return json.loads(self.take("report", f"{view}.json"))

    def problem_beside(self, selector: str) -> str:
        """The error that describes the field, which must stand close under it."""
        found = self.browser.each(selector, """{
            const note = document.getElementById(e.getAttribute('aria-describedby'));
            const gap = note?.getBoundingClientRect().top - e.getBoundingClientRect().bottom;
            return note && gap >= 0 && gap < 60 ? note.textContent : '';
        }""")
        return "".join(found)
