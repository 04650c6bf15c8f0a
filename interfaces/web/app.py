"""Builds the web application, and serves it on loopback."""

import socket
from importlib import import_module
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from matlore.agent.lab import Lab
from matlore.errors import MatloreError
from matlore.interfaces.web import (
    element_pages,
    evaluation_pages,
    form_pages,
    lesson_pages,
    memory_pages,
    record_pages,
    run_list_pages,
    run_pages,
)
from matlore.interfaces.web.guard import Guard
from matlore.interfaces.web.rendering import render
from matlore.interfaces.web.site import ServerState

PAGES = (
    run_list_pages,
    form_pages,
    run_pages,
    memory_pages,
    record_pages,
    lesson_pages,
    element_pages,
    evaluation_pages,
)
# The framework's own words for these statuses name no cause.
PLAIN_CAUSES = {
    "Not Found": "There is no page at this address.",
    "Method Not Allowed": "This address only takes a form, so there is nothing to show here.",
}


def _error_page(request: Request, error: Exception) -> HTMLResponse:
    status = 400
    cause = str(error)
    if isinstance(error, HTTPException):
        status = error.status_code
        cause = PLAIN_CAUSES.get(error.detail, error.detail)
    elif isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        cause = f"{fault['loc'][-1]}: {fault['msg'].lower()}. Go back, and correct it."
    elif not isinstance(error, MatloreError | OSError):
        status = 500
        cause = "matlore has a fault of its own here. The terminal in which `matlore ui` runs has the details."
    record_id = request.path_params.get("record_id") if status != 404 else None
    return HTMLResponse(render("error", url=request.url, awaiting=0, cause=cause, record_id=record_id), status)


def _warm_up(server: ServerState) -> None:
    """Load now what would make the first page slow: the index, the runs, the engines and the libraries."""
    import_module("matplotlib.backends.backend_agg")
    import_module("matplotlib.figure")
    with server.lab.memory.reading("warm up"):
        pass
    server.run_rows.by_id()
    element_pages.plans_for(server, "Al", "eos")


def application(lab: Lab, token: str) -> FastAPI:
    """Build the application that shows this lab to whoever has the token."""
    app = FastAPI(openapi_url=None)
    app.state.server = ServerState(lab)
    _warm_up(app.state.server)
    app.middleware("http")(Guard(token))
    for pages in PAGES:
        app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).resolve().with_name("static")))
    for kind in (MatloreError, OSError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _error_page)
    return app


def listening(port: int) -> socket.socket:
    """Open a socket on loopback."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise MatloreError(f"Cannot use port {port}: {error.strerror}. Choose another --port.") from None


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Answer requests until interrupted. There is no access log, as that would hold the token."""
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning", ws="none")).run([listener])
