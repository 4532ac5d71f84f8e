"""Measure the peak memory of `serve` while it gets PNG files of 119 megapixels at once. Linux only.

python benchmarks/serve_memory.py
"""

import io
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
from markdown_table import print_header, print_row
from PIL import Image
from timing import LINEPATROL_EXECUTABLE

SIZE_WH = (12_600, 9_450)
REQUEST_COUNT = 3


def measure_peak_memory_mb(content):
    command = LINEPATROL_EXECUTABLE, "serve", "--port=0"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = f"{server.stdout.readline().split()[-1]}detect"

            def post_photo(_):
                httpx2.post(url, content=content, trust_env=False, timeout=300).raise_for_status()

            with ThreadPoolExecutor(REQUEST_COUNT) as executor:
                list(executor.map(post_photo, range(REQUEST_COUNT)))
            status = Path(f"/proc/{server.pid}/status").read_text()
            return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
        finally:
            server.terminate()


def main():
    Image.new("RGB", SIZE_WH, "gray").save(png := io.BytesIO(), "PNG", compress_level=1)
    print_header("`serve`", "Peak memory")
    peak_mb = measure_peak_memory_mb(png.getvalue())
    print_row(f"{REQUEST_COUNT} PNG files of 119 MP at once", f"{peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
