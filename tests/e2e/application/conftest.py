from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from linepatrol.server.automatic_jobs import MatchScheduler
from linepatrol.server.context import ApplicationContext, PageOptions
from linepatrol.storage.run_store import open_run
from support.application_server import ApplicationServer

# Fixed scores make this the order of the queue, whichever weights are bundled.
FINDING_SCORES = {"P1-1": 0.9, "P3-1": 0.8, "P4-1": 0.7, "P5-1": 0.6, "P6-1": 0.5}

expect.set_options(timeout=20_000)


@pytest.fixture
def start_server():
    """Return a function that starts an `ApplicationServer`, which stops after the test."""
    with ExitStack() as cleanups:

        def start(create_context):
            server = ApplicationServer(create_context)
            cleanups.callback(server.stop)
            server.start()
            return server

        yield start


@pytest.fixture
def server(start_server, run_directory, monkeypatch):
    """`review` on `run_directory`, with the scores of `FINDING_SCORES`."""
    # A worker process for merge suggestions would double the CPU time of each test.
    monkeypatch.setattr(MatchScheduler, "submit_jobs", lambda self: None)
    with open_run(run_directory) as store, store.begin_write():
        for finding in store.findings.list_findings():
            detection = finding.by_model._replace(score=FINDING_SCORES[finding.number])
            store.findings.save_findings([finding.model_copy(update={"by_model": detection})])
    return start_server(lambda: ApplicationContext.from_run(run_directory, PageOptions("a")))


@pytest.fixture
def open_page(browser):
    """Return a function that opens `url` in a new browser profile, which has its own storage.

    The test fails on a script error or on a request to another origin.
    """
    contexts, problems = [], []

    def open_url(url, **options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 720}} | options)
        contexts.append(context)
        origin = "/".join(url.split("/")[:3])
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda r: r.url.startswith(origin) or problems.append(r.url))
        page = context.new_page()
        page.goto(url)
        return page

    yield open_url
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def review_page(server, open_page):
    page = open_page(server.url)
    expect(page.get_by_test_id("number")).to_have_text("P1-1")
    return page
