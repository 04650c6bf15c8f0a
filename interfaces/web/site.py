"""Gives every page the lab, the user and the way to render a template."""

import getpass
import threading
from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse

from matlore.agent.lab import Lab
from matlore.interfaces.web.calculation_form import CalculationForm
from matlore.interfaces.web.kept import Kept
from matlore.interfaces.web.offers import Offers
from matlore.interfaces.web.rendering import render
from matlore.sharing.run_rows import RunRows

PAGE = 50  # Rows in a list.
PageNumber = Annotated[int, Query(ge=1, le=10**6)]


class ServerState:
    """What the server keeps between requests."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.run_rows = RunRows(lab.runs)
        self.offers = Offers(lab)
        self.drafts: Kept[CalculationForm] = Kept(20)  # Each may hold an uploaded file.
        self.pasted_searches: Kept[str] = Kept(50)
        self.started: Kept[str] = Kept(1000)  # For each form that has started runs, the address of those.
        self.starting = threading.Lock()


class WebState:
    """What a page needs to answer one request."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.user = getpass.getuser()
        self.server: ServerState = request.app.state.server
        self.lab = self.server.lab

    def page(self, name: str, status_code: int = 200, /, **values: object) -> HTMLResponse:
        """Render a template, with the values that the frame of every page needs."""
        with self.lab.ledger.view() as view:
            awaiting = view.count_awaiting()
        return HTMLResponse(
            render(name, url=self.request.url, awaiting=awaiting, page_size=PAGE, **values), status_code
        )


CurrentSite = Annotated[WebState, Depends()]
