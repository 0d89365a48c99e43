import html
import json
import re
import shutil
import subprocess

import pytest

from gate.system.loopback import Handler, LoopbackServer
from gate.testing import text
from support import lookups, wrong_on

BROWSER = next(filter(None, map(shutil.which, ("google-chrome", "chromium"))), None)
HOSTILE = "</pre><script>top.hit=1</script><img src=/leak> " + "w" * 300
LOOK = """<iframe src=/report width=380 onload="
const page = this.contentDocument, root = page.documentElement;
document.body.textContent = JSON.stringify({
  active: page.querySelectorAll('script, img').length,
  cells: page.querySelectorAll('.grid b').length,
  folded: [...page.querySelectorAll('details')].map(each => each.open),
  text: page.body.innerText,
  overflows: root.scrollWidth > root.clientWidth,
  background: this.contentWindow.getComputedStyle(page.body).backgroundColor})"></iframe>"""


@pytest.mark.skipif(not BROWSER, reason="needs Chrome or Chromium")
@pytest.mark.parametrize(
    ("scheme", "background"), [(1, "rgb(255, 255, 255)"), (0, "rgb(16, 20, 26)")]
)
def test_the_page_in_a_browser(project, scheme, background):
    ran = project.setup(lookups(4)).baseline().run(script=wrong_on(0, turn=text(HOSTILE)))
    asked = []

    class Pages(Handler):
        def do_GET(self):
            asked.append(self.path)
            body = ran.file("report.html") if self.path == "/report" else LOOK
            self.respond(200, body.encode(), {"content-type": "text/html"})

    server = LoopbackServer(Pages)
    flags = [
        *("--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={project.folder / 'profile'}",
        f"--blink-settings=preferredColorScheme={scheme}",
    ]
    url = f"http://127.0.0.1:{server.server_port}/"
    dom = subprocess.run([BROWSER, *flags, url], capture_output=True, text=True, timeout=90).stdout
    server.stop()
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))
    assert "<script>top.hit=1" in seen["text"] and "Tool calls regressed" in seen.pop("text")
    assert seen == {
        "active": 0,
        "cells": 12,
        "folded": [True, False, False],  # the failure, its raw exchange, and the passes
        "overflows": False,
        "background": background,
    }
    assert set(asked) <= {"/", "/report", "/favicon.ico"}
