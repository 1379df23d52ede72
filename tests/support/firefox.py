"""A report in Debian's Firefox, with no network. Playwright needs a build of its own, so Mozilla's client drives it."""

import base64
from contextlib import contextmanager

from marionette_driver.marionette import Marionette

from rigs import program, wait_for
from support.browser import FRAMES


class Firefox:
    def __init__(self, client):
        self.client = client

    def evaluate(self, function, *arguments):
        script = f"return ({function})(...arguments)"
        return self.client.execute_script(script, arguments, sandbox=None)

    def wait_until_drawn(self):
        self.evaluate(FRAMES)
        wait_for(lambda: self.client.find_elements("css selector", "body.drawn"), "the charts", 240)

    def find(self, selector):
        element = self.client.find_element("css selector", selector)
        self.evaluate("(one) => one.scrollIntoView({block: 'center'})", element)
        return element

    def pdf(self, path):
        """The page draws for paper once it is idle. The client has no method for the command that prints."""
        wait_for(lambda: not self.client.find_elements("css selector", ".proof:empty"), "the charts for paper")
        paper = {"page": {"width": 21, "height": 29.7}}
        path.write_bytes(base64.b64decode(self.client._send_message("WebDriver:Print", paper, key="value")))


@contextmanager
def opened_in_firefox(report, folder):
    """Its profile, its log and what the page saves go to `folder`."""
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    options = {"app_args": ["--offline"], "prefs": saving, "gecko_log": str(folder), "workspace": str(folder)}
    client = Marionette(port=0, bin=program("firefox-esr"), app="fxdesktop", headless=True, **options)
    try:
        client.start_session()
        client.set_window_rect(width=1280, height=900)
        client.navigate(report.as_uri())
        firefox = Firefox(client)
        firefox.wait_until_drawn()
        yield firefox
    finally:
        client.cleanup()
