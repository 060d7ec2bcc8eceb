"""Real JupyterLab in real Chromium, for the tests, the benchmarks and the screenshots."""

import ast
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
from playwright.sync_api import expect, sync_playwright

# Generous, because a first fit compiles and CI machines are busy. Passing tests never wait it out.
PATIENCE = 90
expect.set_options(timeout=PATIENCE * 1000 / 3)

SETTINGS = {
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False},
}
PANEL = "jupyterapp.shell.currentWidget"
KERNEL = f"{PANEL}.sessionContext.session.kernel"
IS_READY = """() => {
    const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
    return kernel?.connectionStatus === "connected" && kernel.status === "idle";
}"""


@contextmanager
def chromium():
    """Launch the Chromium on PATH, or else the one that Playwright installed."""
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, width=1000, height=1400, scale=1):
    """Open a page, and fail at the end if it logged an error or asked for anything outside."""
    size = {"width": width, "height": height}
    with browser.new_context(viewport=size, device_scale_factor=scale) as context:
        problems = []

        def refuse(route):
            problems.append(f"outside request: {route.request.url}")
            route.abort()

        def log(message):
            if message.type == "error":
                problems.append(f"console: {message.text} ({message.location['url']})")

        context.route(_is_outside, refuse)
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.on("console", log)
        page.on("pageerror", lambda error: problems.append(f"uncaught: {error.stack}"))
        yield page
        assert not problems, "\n".join(problems)


def _is_outside(url):
    parts = urlsplit(url)
    return parts.scheme in ("http", "https") and parts.hostname != "127.0.0.1"


class Notebook:
    """An open notebook with a live kernel. ``page`` is Playwright's page."""

    def __init__(self, page, address=None):
        self.page, self._address = page, address

    def start(self, code):
        """Add a cell and start it. Return a locator of its output at once."""
        index = self.page.evaluate(
            f"""code => {{
                const notebook = {PANEL}.content, index = notebook.widgets.length;
                notebook.model.sharedModel.addCell({{cell_type: "code", source: code}});
                notebook.activeCellIndex = index;
                window.running = jupyterapp.commands.execute("notebook:run-cell");
                return index;
            }}""",
            code,
        )
        return self.page.locator(".jp-Notebook .jp-Cell").nth(index).locator(".jp-OutputArea").first

    def finish(self):
        """Wait for the cell that was started last, and fail if it raised."""
        succeeded = self.page.evaluate("window.running")
        assert succeeded, self.page.locator(".jp-Cell").last.inner_text()

    def run(self, code):
        """Add a cell and run it to its end. Return a locator of its output."""
        output = self.start(code)
        self.finish()
        return output

    def show(self, code):
        """`run` a cell that displays a widget, and wait until that has drawn."""
        output = self.run(code)
        output.locator("[data-drawn]").first.wait_for(state="attached")
        output.scroll_into_view_if_needed()
        return output

    def execute(self, code, expression="None"):
        """Run statements in the kernel without a cell, then `evaluate` an expression."""
        as_json = f"__import__('json').dumps(({expression}), default=lambda v: v.tolist())"
        reply = self.page.evaluate(
            f"async request => (await {KERNEL}.requestExecute(request).done).content",
            {
                "code": code,
                "store_history": False,
                "stop_on_error": False,
                "user_expressions": {"value": as_json},
            },
        )
        result = reply["user_expressions"]["value"] if reply["status"] == "ok" else reply
        assert result["status"] == "ok", "\n".join(result.get("traceback", [str(result)]))
        return json.loads(ast.literal_eval(result["data"]["text/plain"]))

    def evaluate(self, expression):
        """Return a Python expression's value, by way of JSON: tuples and arrays become lists."""
        return self.execute("", expression)

    def until(self, expression, expected=True):
        """Wait until a Python expression has the expected value."""
        deadline = time.monotonic() + PATIENCE / 3
        while (value := self.evaluate(expression)) != expected:
            assert time.monotonic() < deadline, f"{expression} is {value!r}, not {expected!r}"
            self.page.wait_for_timeout(40)

    def saved_outputs(self, cell=-1):
        """Return a cell's outputs, as saving would write them."""
        return self.page.evaluate(f"{PANEL}.model.toJSON().cells.at({cell}).outputs")

    def restart(self):
        """Restart the kernel, leaving the page as it is."""
        self.page.evaluate(f"{PANEL}.sessionContext.restartKernel()")

    def reopen(self):
        """Save the notebook, and load its page again."""
        self.page.evaluate(f"{PANEL}.context.save()")
        self.page.goto(self._address)
        self.wait_for_kernel()

    def wait_for_kernel(self):
        self.page.wait_for_function(IS_READY)
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def set_column(self, width):
        """Make outputs this many pixels wide, not counting their prompts."""
        self.page.add_style_tag(content=f".jp-OutputArea-child {{ width: {width + 64}px }}")

    def set_theme(self, theme):
        """Switch to ``"light"`` or ``"dark"``."""
        name = f"JupyterLab {theme.title()}"
        command = "theme => jupyterapp.commands.execute('apputils:change-theme', {theme})"
        self.page.evaluate(command, name)
        self.page.wait_for_selector(f"body[data-jp-theme-name='{name}']", state="attached")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def screenshot(self, output, path):
        """Save a picture of the last thing in a cell's output."""
        self.page.wait_for_timeout(400)  # Axes and marks glide into place.
        output.locator(".jp-OutputArea-output:visible").last.screenshot(path=path)


class JupyterLab:
    """A running server and a browser."""

    def __init__(self, browser, folder, url, token):
        self.browser, self.folder, self._url, self._token = browser, folder, url, token

    @contextmanager
    def notebook(self, column=700, scale=1):
        """Open an empty notebook, with its own kernel, whose outputs are ``column`` px wide."""
        name = uuid.uuid4().hex
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(metadata=kernel), self.folder / f"{name}.ipynb")
        self.write_settings()
        with watched_page(self.browser, width=column + 500, scale=scale) as page:
            address = self.address(f"lab/workspaces/{name}/tree/{name}.ipynb")
            page.goto(address)
            notebook = Notebook(page, address)
            notebook.wait_for_kernel()
            notebook.set_column(column)
            session = page.evaluate(f"{PANEL}.sessionContext.session.id")
            yield notebook
        self.request("DELETE", f"api/sessions/{session}")

    def write_settings(self):
        shutil.rmtree(self.folder / ".settings", ignore_errors=True)  # The last notebook's theme.
        for plugin, values in SETTINGS.items():
            path = self.folder / ".settings" / f"{plugin.replace(':', '/')}.jupyterlab-settings"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))

    def address(self, path):
        return f"{self._url}/{path}?token={self._token}"

    def request(self, method, path):
        with self.browser.new_context() as context:
            context.request.fetch(self.address(path), method=method)


@contextmanager
def jupyterlab(browser):
    """Serve JupyterLab on loopback from a temporary folder, touching no user's settings."""
    with tempfile.TemporaryDirectory() as temporary:
        folder, token = Path(temporary), secrets.token_hex(16)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        homes = {
            "JUPYTER_CONFIG_DIR": ".config",
            "JUPYTER_DATA_DIR": ".data",
            "JUPYTER_RUNTIME_DIR": ".runtime",
            "JUPYTERLAB_SETTINGS_DIR": ".settings",
            "JUPYTERLAB_WORKSPACES_DIR": ".workspaces",
            "IPYTHONDIR": ".ipython",
        }
        environment = os.environ | {name: str(folder / home) for name, home in homes.items()}
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
        command = [
            *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
            *("--ip=127.0.0.1", f"--port={port}", "--ServerApp.port_retries=0"),
            f"--IdentityProvider.token={token}",
            "--LabApp.expose_app_in_browser=True",
            "--LabApp.extension_manager=readonly",
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ]
        log = folder / ".server.log"
        with log.open("w") as sink:
            server = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=sink, stderr=sink
            )
        try:
            deadline = time.monotonic() + PATIENCE
            while "is running at" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield JupyterLab(browser, folder, f"http://127.0.0.1:{port}", token)
        finally:
            server.terminate()
            server.wait()
