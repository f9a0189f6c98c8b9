"""nginx serving a folder on loopback."""

import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from support.command import wait_until
from support.needs import need_program
from support.services import free_port
from support.tls import authority


@contextmanager
def nginx(root, listen="", directives=""):
    """Yields `url`, `port`, and `requests()`: the (path, status, protocol) of each request so far."""
    program, port = need_program("nginx"), free_port()
    with tempfile.TemporaryDirectory() as folder:
        log, times = Path(folder, "access.log"), Path(folder, "times.log")
        temporary = " ".join(
            f"{k}_temp_path {folder};" for k in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        Path(folder, "nginx.conf").write_text(
            f"""daemon off; {"user root;" if os.geteuid() == 0 else ""} pid {folder}/pid;
            events {{ worker_connections 1000; }}
            http {{ types {{ text/html html; text/css css; image/png png; image/svg+xml svg; }} {temporary}
                default_type application/octet-stream; log_format own '$request_uri $status $server_protocol';
                log_format times '$host $msec $request_time';
                server {{ listen 127.0.0.1:{port} {listen}; root {root}; access_log {log} own;
                    access_log {times} times; {directives} }} }}"""
        )
        process = subprocess.Popen([program, "-e", "stderr", "-c", f"{folder}/nginx.conf"])
        try:
            wait_until(lambda: _is_listening(port))
            yield SimpleNamespace(
                url=f"{'https' if 'ssl' in listen else 'http'}://127.0.0.1:{port}/",
                port=port,
                requests=lambda: [tuple(line.split()) for line in log.read_text().splitlines()],
                spans=lambda: _spans(times),
            )
        finally:
            process.terminate()
            process.wait()


def nginx_with_http2(root, directives=""):
    """As `nginx`, over TLS. Its authority is in `ca.pem`."""
    pem = Path("server.pem").resolve()
    authority().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    return nginx(root, "ssl http2", f"ssl_certificate {pem}; ssl_certificate_key {pem}; {directives}")


def _spans(log):
    """For each host name, the start and end of its requests in order."""
    spans = {}
    for host, ended, took in map(str.split, log.read_text().splitlines()):
        spans.setdefault(host, []).append((float(ended) - float(took), float(ended)))
    return {host: sorted(own) for host, own in spans.items()}


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
