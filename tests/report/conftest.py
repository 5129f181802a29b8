"""One headless Chromium for all the reports' tests. It can reach only this machine."""

import shutil

import pytest

from tests.report.sample import write_sample

PATIENCE_MS = 90_000  # for a busy machine; a test that passes does not wait
FLAGS = [
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--enable-unsafe-swiftshader",  # WebGL without a graphics card
]
WITHOUT_WEBGL = """{
    const getContext = HTMLCanvasElement.prototype.getContext;
    HTMLCanvasElement.prototype.getContext = function (kind, ...more) {
        return kind.includes("webgl") ? null : getContext.call(this, kind, ...more);
    };
}"""


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("no Chromium on the PATH, so the reports were not opened")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        yield (launched := driver.chromium.launch(executable_path=program, args=FLAGS))
        launched.close()


@pytest.fixture
def show(browser):
    """Open a file, without WebGL unless asked. A width under 500 makes it a touch screen.

    Every request is noted in `page.asked`, and only those to `server` go any further. The test
    fails if the page throws an error or breaks its own security policy.
    """
    pages, errors = [], []

    def open_page(path, width=1300, *, server=None, webgl=False, fake_clock=False, state=""):
        page = browser.new_page(
            viewport={"width": width, "height": 800},
            has_touch=width < 500,
            is_mobile=width < 500,
            locale="en-GB",
            timezone_id="Pacific/Auckland",
        )
        page.set_default_timeout(PATIENCE_MS)
        page.asked = []
        pages.append(page)

        def guard(route):
            page.asked.append(url := route.request.url)
            route.continue_() if server and url.startswith(server.url) else route.abort()

        page.context.route(lambda url: not url.startswith((path.as_uri(), "blob:")), guard)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        if not webgl:
            page.add_init_script(WITHOUT_WEBGL)
        if fake_clock:
            page.clock.install()
        page.goto(path.as_uri() + state, wait_until="domcontentloaded")
        page.wait_for_function("document.querySelector('#count')?.textContent !== ''")
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert not errors


@pytest.fixture(scope="package", autouse=True)
def default_background():
    """The caller's own choice of tiles must not decide a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SEMTYPE_TILE_URL", raising=False)
        patch.delenv("SEMTYPE_TILE_CREDIT", raising=False)
        yield


@pytest.fixture(scope="package")
def report(default_background, tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("report") / "events.html")
