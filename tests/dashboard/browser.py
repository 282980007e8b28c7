"""Chromium, driven as a person would: by the names on the controls."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from checks import Failed, eventually
from cluster import Cluster
from selenium.common.exceptions import WebDriverException
from selenium.webdriver import ActionChains, Chrome, ChromeOptions, ChromeService, Keys

# The browser's own traffic has nowhere to go but loopback.
FLAGS = [
    "--headless=new",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--hide-scrollbars",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
MOST_TAB_STOPS = 200


def link_of(running: Cluster) -> str:
    def links() -> list[str]:
        return re.findall(r"http://\S+#token=\S+", (running.scratch / "up.log").read_text())

    eventually("printed links", lambda: len(links()), 1)
    return links()[0]


class Browser:
    def __init__(self, driver: Chrome) -> None:
        self.driver = driver

    def script(self, source: str, *arguments: object) -> Any:
        return self.driver.execute_script(source, *arguments)

    def texts(self, selector: str) -> list[str]:
        found = self.script("return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector)
        return [" ".join(text.split()) for text in found]

    def until(self, selector: str, *parts: str) -> None:
        """Waits for an element whose text has all the parts."""

        def look() -> object:
            texts = self.texts(selector)
            return any(all(part in text for part in parts) for text in texts) or texts

        eventually(f"{selector} with {parts}", look)

    def retry(self, what: str, step: Callable[[], object]) -> None:
        """The page is live, so an element may not be there yet."""

        def attempt() -> object:
            try:
                step()
            except WebDriverException as error:
                return error.msg
            return True

        eventually(what, attempt)

    def click(self, path: str) -> None:
        self.retry(f"a click on {path}", lambda: self.driver.find_element("xpath", path).click())

    def press(self, name: str) -> None:
        self.click(f"//button[.='{name}' or @aria-label='{name}']")

    def fill(self, label: str, text: str) -> None:
        self.click(f"//label[span='{label}']/input | //input[@aria-label='{label}']")
        self.replace(text)

    def replace(self, text: str) -> None:
        ActionChains(self.driver).key_down(Keys.CONTROL).send_keys("a").key_up(Keys.CONTROL).perform()
        self.type(text or Keys.BACKSPACE)

    def type(self, keys: str) -> None:
        ActionChains(self.driver).send_keys(keys).perform()

    def select(self, name: str) -> None:
        self.click(f"//a[contains(@class, 'card')][span='{name}']")
        eventually("the details' title", lambda: self.texts("#detail h2"), [name])

    def focused(self) -> str:
        """As a screen reader would say it. The element may leave the page between being found and being read."""
        names: list[str] = []
        self.retry("the focused element", lambda: names.append(self.driver.switch_to.active_element.accessible_name))
        return names[-1]

    def tab_to(self, name: str) -> None:
        for _ in range(MOST_TAB_STOPS):
            self.type(Keys.TAB)
            if name in self.focused():
                return
        raise Failed(f"Tab never reached {name}")

    def resize(self, width: int, height: int) -> None:
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def prefer(self, scheme: str) -> None:
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def photograph(self, folder: Path | None, name: str) -> None:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            self.driver.save_screenshot(str(folder / f"{name}.png"))

    def take_log(self, name: str) -> list[dict[str, Any]]:
        return list(self.driver.execute("getLog", {"type": name})["value"])

    def take_console(self) -> list[str]:
        return [entry["message"] for entry in self.take_log("browser")]

    def take_requests(self) -> list[str]:
        events = [json.loads(entry["message"])["message"] for entry in self.take_log("performance")]
        return [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]


def program(name: str) -> str:
    if not (path := shutil.which(name)):
        raise SystemExit(f"{name} is missing; on Debian, install chromium and chromium-driver")
    return path


@contextmanager
def chromium() -> Iterator[Browser]:
    options = ChromeOptions()
    options.binary_location = program("chromium")
    # Chromium's sandbox does not start as root.
    for flag in FLAGS + ["--no-sandbox"] * (os.getuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    driver = Chrome(options=options, service=ChromeService(program("chromedriver")))
    try:
        browser = Browser(driver)
        browser.resize(1440, 900)
        # Forgets what the start page did.
        driver.get("about:blank")
        browser.take_requests()
        yield browser
    finally:
        driver.quit()
