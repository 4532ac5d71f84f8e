"""The browser application on a loopback port, in a thread, and actions on its pages."""

import threading
from contextlib import ExitStack

import uvicorn
from playwright.sync_api import expect

from linepatrol.server.application import create_application
from linepatrol.server.background import run_background_tasks
from linepatrol.server.listener import build_url_and_access_policy, open_listener


class ApplicationServer:
    """Each `start` calls `create_context` and reuses the port, like a restart of the command."""

    def __init__(self, create_context):
        self._create_context = create_context
        self._port = 0
        self._cleanups = ExitStack()

    def start(self):
        context = self._create_context()
        listener = self._cleanups.enter_context(open_listener("127.0.0.1", self._port))
        self._port = listener.getsockname()[1]
        self.url, policy = build_url_and_access_policy("127.0.0.1", self._port)
        application = create_application(context, policy)
        server = uvicorn.Server(
            uvicorn.Config(application, log_config=None, lifespan="off", ws="none")
        )
        self._cleanups.enter_context(run_background_tasks(context))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        self._cleanups.callback(thread.join)
        self._cleanups.callback(setattr, server, "should_exit", True)
        self._cleanups.callback(context.events.close_streams)

    def stop(self):
        self._cleanups.close()


def open_tab(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name, exact=True).click()


def expect_current(page, number):
    expect(page.get_by_test_id("number")).to_have_text(number)


def expect_progress(page, text):
    """The header's count comes from the server, so this also waits until decisions are saved."""
    expect(page.get_by_test_id("progress")).to_have_text(text)


def wait_until_saved(page):
    page.wait_for_function("() => sessionStorage.getItem('linepatrol:outbox') === '[]'")


def select_finding(page, number):
    page.locator(f'[data-finding="{number}"]').click()
    expect_current(page, number)


def drag_mouse(page, start, offset):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(start[0] + offset[0], start[1] + offset[1], steps=3)
    page.mouse.up()
