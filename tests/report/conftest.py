"""Reports opened in headless Chromium, which has neither WebGL nor a network."""

import shutil

import pytest

FLAGS = ["--disable-3d-apis", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"]

_FIND_COLOUR = """async ([red, green, blue]) => {
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    const canvas = document.querySelector("#map canvas");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const found = [];
    for (let at = 0; at < data.length; at += 4) {
        const off = [red, green, blue].map((value, n) => Math.abs(data[at + n] - value));
        if (Math.max(...off) < 4 && data[at + 3] > 150) found.push(at / 4);
    }
    return found.map((pixel) => [pixel % canvas.width, Math.floor(pixel / canvas.width)]);
}"""


def pixels(page, colour):
    """Where on the map a colour is drawn, as (left, top) pairs."""
    return page.evaluate(_FIND_COLOUR, list(bytes.fromhex(colour)))


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("no Chromium on the PATH, so the reports were not opened")
    with playwright.sync_playwright() as driver:
        yield (launched := driver.chromium.launch(executable_path=program, args=FLAGS))
        launched.close()


@pytest.fixture
def show(browser):
    """Open a file. Every request that it makes is noted in `page.asked` and goes no further.

    The test fails if the page throws an error or breaks its own security policy.
    """
    pages, errors = [], []

    def open_page(path, width=1300, tile=None):
        size = {"width": width, "height": 850}
        page = browser.new_page(viewport=size, offline=True, timezone_id="Pacific/Auckland")
        page.asked = []
        pages.append(page)

        def stop(route):
            page.asked.append(route.request.url)
            route.fulfill(body=tile, content_type="image/svg+xml") if tile else route.abort()

        page.route(lambda url: url != path.as_uri(), stop)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert not errors


@pytest.fixture(scope="package", autouse=True)
def default_tiles():
    """The caller's own choice of tiles must not decide a test. `show` blocks them all."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SEMTYPE_TILE_URL", raising=False)
        yield
