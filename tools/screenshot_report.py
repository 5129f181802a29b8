"""Remake docs/report.png: the demo's report in headless Chromium.

python tools/screenshot_report.py [--report FILE.html] [--open ROW] [-o FILE.png]

The page is opened offline, so the picture holds no map tiles and needs no credit for them.
"""

import argparse
import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright


def screenshot(report: Path, chromium: str, row: int | None) -> Image.Image:
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1360, "height": 800}, offline=True)
        page.route(lambda url: url != report.as_uri(), lambda route: route.abort())
        page.goto(report.as_uri())
        page.wait_for_selector("tr.event")
        if row:
            page.locator("tr.event").nth(row - 1).click()
        page.mouse.move(0, 0)
        page.evaluate("document.activeElement.blur()")
        return Image.open(io.BytesIO(page.screenshot()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--report", type=Path, help="Default: that of a fresh `semtype demo`.")
    parser.add_argument("--open", type=int, metavar="ROW", help="Open the event in this row.")
    default = Path(__file__).parents[1] / "docs" / "report.png"
    parser.add_argument("-o", "--output", type=Path, default=default)
    arguments = parser.parse_args()
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (chromium := next(filter(None, map(shutil.which, names)), None)):
        parser.error("there is no Chromium on the PATH")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.report is None:
            subprocess.run([sys.executable, "-m", "semtype", "demo", "-o", folder], check=True)
        report = (arguments.report or Path(folder, "report.html")).resolve()
        image = screenshot(report, chromium, arguments.open)
    image.save(arguments.output, optimize=True)


if __name__ == "__main__":
    main()
