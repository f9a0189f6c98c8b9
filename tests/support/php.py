"""A PHP application from Debian's packages, behind PHP's own server on loopback."""

import os
import signal
import socket
import subprocess

from support.needs import ROOT, absent, need_program
from support.services import Daemon, free_port

# No application may reach beyond this machine, whatever its own settings say.
OFFLINE = ["-d", "allow_url_fopen=0", "-d", "disable_functions=curl_exec,curl_multi_exec,fsockopen,mail"]
LOGGING = "<?php file_put_contents(__DIR__ . '/requests', \"$_SERVER[REQUEST_METHOD] $_SERVER[REQUEST_URI]\\n\", 8);\n"


def need_app(name):
    folder = ROOT / ".cache" / "apps" / name
    return folder if folder.is_dir() else absent(f"{name} (run scripts/fetch-apps)")


class OwnDaemon(Daemon):
    """It runs as the user of the tests, since nobody else may be able to read the checkout."""

    def __init__(self, name):
        super().__init__(name)
        self._options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT}


class PhpSite:
    def __init__(self, name):
        self.code = need_app(name)
        self._php = [need_program("php"), *OFFLINE]
        self._daemon = OwnDaemon(name)
        self.folder = self._daemon.folder
        self.port = free_port()
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = self.origin + "/"
        self.env = {}

    def run(self, *words, stdin=""):
        command = [*self._php, *map(str, words)]
        done = subprocess.run(
            command, input=stdin, env=os.environ | self.env, capture_output=True, text=True, cwd=self.folder
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def serve(self, root, router):
        """`router` is the PHP code that stands in for a web server's rewrite rules."""
        (self.folder / "router.php").write_text(LOGGING + router)
        self.forget_requests()
        address = f"127.0.0.1:{self.port}"
        command = [*self._php, "-d", "opcache.enable_cli=1", "-S", address, "-t", root, "router.php"]
        self._daemon.start(
            command, lambda: socket.create_connection(("127.0.0.1", self.port)).close(), self.env
        )

    @property
    def requests(self):
        """The method and path of each request, in order."""
        return [tuple(line.split(" ", 1)) for line in (self.folder / "requests").read_text().splitlines()]

    @property
    def paths(self):
        return [path for _, path in self.requests]

    def forget_requests(self):
        (self.folder / "requests").write_text("")

    def close(self):
        self._daemon.stop(signal.SIGTERM)
        self._daemon.remove()
