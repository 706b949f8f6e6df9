"""Programs beyond Python that some tests run."""

import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait


def required(program):
    """Its path. Without it a test is skipped, but fails in CI."""
    if path := shutil.which(program):
        return path
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


@contextmanager
def chromium():
    """Headless, and unable to find any host but loopback."""
    options = webdriver.ChromeOptions()
    options.binary_location = required("chromium")
    for flag in "--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1900,1000":
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(required("chromedriver"))) as browser:
        yield browser


def text_with(browser, *words):
    """The page's text, once it has all these words."""

    def text(_):
        shown = browser.execute_script("return document.body.innerText")
        return all(word in shown for word in words) and shown

    return WebDriverWait(browser, 90, 0.2).until(text, f"the page lacks one of {words}")
