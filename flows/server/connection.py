"""This module connects Prefect's client to the user's server, or to the local one that matlore starts."""

import contextlib
import importlib
import logging
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import httpx
from pydantic import SecretStr

from matlore.errors import MatloreError
from matlore.flows.server.folder import point_at_local_server, switch_off_telemetry
from matlore.flows.server.late_libraries import import_late_libraries
from matlore.flows.server.local_server import Server, answers, await_server, start_server
from matlore.flows.server.orphans import end_orphans, process_tag
from matlore.flows.server.warm.launch import launch_if_requested
from matlore.flows.server.watchdog import kept_running
from matlore.settings import Settings

# Prefect's client pauses between further attempts, for each event. With no server, a command would take minutes to
# exit. An event that could not be sent is kept, and goes with the next.
EVENT_RECONNECTIONS = 3
LAST_EVENTS_SECONDS = 10


def require_users_server() -> None:
    """Raise `MatloreError` if PREFECT_API_URL is set and nothing answers there."""
    url = os.environ.get("PREFECT_API_URL")
    if not url or answers(url, trust_env=True):
        return
    message = "The server in PREFECT_API_URL does not answer. Start it, or unset that to use a local one."
    if "/api" not in url:
        message += " If it is running, add /api to the end of that address."
    raise MatloreError(message)


@contextlib.contextmanager
def connected(settings: Settings) -> Iterator[None]:
    """Make the flows that are called in this block report to a server.

    That is the server in PREFECT_API_URL. Without one, the home's own is started and kept running.
    """
    require_users_server()
    switch_off_telemetry()
    server = _users_server() if os.environ.get("PREFECT_API_URL") else _local_server(settings)
    with server:
        from prefect import tags

        with tags(process_tag()), _sending_events(), _without_traceback():
            end_orphans(settings.home)
            yield


def _is_from_server(error: BaseException | None) -> bool:
    """Tell whether a request to the server failed. Prefect wraps some such errors in one of its own."""
    while error is not None:
        if isinstance(error, httpx.HTTPError):
            return True
        error = error.__cause__
    return False


@contextlib.contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, MatloreError) or not _is_from_server(error):
            raise
        raise MatloreError(
            "The Prefect server was too slow to answer, or answered with an error. What had finished is kept. "
            "Check the server with `matlore doctor`, and run the same command again."
        ) from None


@contextlib.contextmanager
def _users_server() -> Iterator[None]:
    _import_flows()
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_KEY, PREFECT_API_URL, temporary_settings

    # A notebook may have imported Prefect before it set these, and would then get a throwaway server.
    names = (PREFECT_API_URL, PREFECT_API_AUTH_STRING, PREFECT_API_KEY)
    with temporary_settings({setting: os.environ[setting.name] for setting in names if setting.name in os.environ}):
        yield


@contextlib.contextmanager
def _local_server(settings: Settings) -> Iterator[None]:
    server = start_server(settings)
    with kept_running(server, settings):
        point_at_local_server(settings.home)
        _import_flows()  # A new server starts meanwhile.
        is_ready = answers(server.api_url)
        if not is_ready:
            import_late_libraries()
        if settings.warm_start:
            launch_if_requested(settings.home)  # It can use the core that this process leaves free while it waits.
        if not is_ready:
            await_server(server, settings.home)
        with _addressed_to(server):
            yield


@contextlib.contextmanager
def _addressed_to(server: Server) -> Iterator[None]:
    """Point Prefect's client at this server. `temporary_settings` would take 0.3 s to validate all settings anew."""
    from prefect.context import SettingsContext, get_settings_context

    present = get_settings_context()
    access = {"url": server.api_url, "auth_string": SecretStr(server.credentials)}
    api_settings = present.settings.api.model_copy(update=access)
    settings = present.settings.model_copy(update={"api": api_settings, "ui_url": server.url})
    with SettingsContext(profile=present.profile, settings=settings):
        yield


def _import_flows() -> None:
    """Import Prefect and the calculation's flow, and silence Prefect's console log."""
    importlib.import_module("matlore.flows.calculation")
    from prefect.logging.handlers import PrefectConsoleHandler

    # A result says all that the console log would. The log still reaches Prefect's UI.
    for handler in logging.getLogger().handlers + logging.getLogger("prefect").handlers:
        if isinstance(handler, PrefectConsoleHandler):
            handler.setLevel(logging.CRITICAL + 1)


@contextlib.contextmanager
def _sending_events() -> Iterator[None]:
    """Send the last events at the end, so that a notebook keeps no connection to a server that then goes idle."""
    from prefect.events.clients import PrefectEventsClient
    from prefect.events.worker import EventsWorker, emit_events_to_cloud

    if not emit_events_to_cloud():
        EventsWorker.set_client_override(PrefectEventsClient, reconnection_attempts=EVENT_RECONNECTIONS)
    try:
        yield
    finally:
        EventsWorker.set_client_override(None)
        # This needs a thread of its own. A notebook's thread has an event loop, and there it would not wait.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(EventsWorker.drain_all, LAST_EVENTS_SECONDS)
