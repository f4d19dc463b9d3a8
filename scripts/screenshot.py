"""Make the README's picture: the Run page of a sample. Needs Chromium on PATH."""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = ROOT / "sample_traces" / "poisoned-wrong-bucket.pb.gz"
PICTURE = ROOT / "docs" / "images" / "run.png"
WIDTH = 1280


def main() -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    from support.dashboard import chromium
    from support.serving import serve

    with (
        tempfile.TemporaryDirectory() as folder,
        serve(folder, dashboard=True) as server,
        chromium() as browser,
    ):
        server.post(SAMPLE.read_bytes()).raise_for_status()
        server.client.wait_for_analysis()
        worst = server.client.runs().runs[0]
        page = browser.new_page(viewport={"width": WIDTH, "height": 1600}, device_scale_factor=1.5)
        page.goto(f"{server.dashboard_url}/run?id={worst.id}")
        page.locator(".figure .main-svg").first.wait_for()
        page.evaluate("document.fonts.ready")
        chain = page.locator(".finding").first.bounding_box()
        bottom = chain["y"] + chain["height"]
        page.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom})
    print(PICTURE.relative_to(ROOT))


if __name__ == "__main__":
    main()
