"""A Prefect server that says that it is well, and then answers nothing in time."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Overloaded(BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.path.endswith("/health"):
            time.sleep(1)
        self.send_response(200 if self.path.endswith("/health") else 503)
        self.end_headers()

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.mark.slow
def test_an_evaluation_names_the_slow_server_without_a_traceback(matlore):
    with ThreadingHTTPServer(("127.0.0.1", 0), Overloaded) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        impatient = {"PREFECT_API_REQUEST_TIMEOUT": "0.2", "PREFECT_CLIENT_MAX_RETRIES": "0"}
        url = f"http://127.0.0.1:{server.server_port}/api"
        done = matlore("eval", "emt-metals", "--only", "Cu", PREFECT_API_URL=url, **impatient)
        server.shutdown()
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert "The Prefect server was too slow" in done.stderr
