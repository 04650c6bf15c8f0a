"""Takes a list of requests through the flow, scouts first, and always leaves each run in a final state."""

import contextlib
import importlib
import logging
import os
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context

from matlore.agent.conclusion import blank_result
from matlore.agent.lab import Lab
from matlore.agent.request import Method, Request
from matlore.agent.result import Result
from matlore.errors import Cancelled, MatloreError
from matlore.flows.keeper import HEARTBEAT_SECONDS
from matlore.flows.server import NO_TELEMETRY, answers, await_server, start_server, state_file
from matlore.memory.records import new_id
from matlore.memory.runs import LIVE
from matlore.sandbox.choice import choose_sandbox
from matlore.sandbox.contract import SandboxUnavailable


@contextlib.contextmanager
def _prefect(lab: Lab) -> Iterator[None]:
    """Points Prefect at the user's server, or at our own."""
    own_url = os.environ.get("PREFECT_API_URL")
    if own_url and not answers(own_url, trust_env=True):
        raise MatloreError("The server in PREFECT_API_URL does not answer. Start it, or unset that to use a local one.")
    server = None if own_url else start_server(lab.settings)
    for name, value in NO_TELEMETRY.items():
        os.environ.setdefault(name, value)
    if server:  # Read when Prefect is imported, which would otherwise write to the user's home.
        os.environ.setdefault("PREFECT_HOME", str(state_file(lab.settings.home).parent))
        direct = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
        if "127.0.0.1" not in direct:  # A cluster's web proxy cannot reach our loopback.
            os.environ["no_proxy"] = f"{direct},127.0.0.1".lstrip(",")
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

    importlib.import_module("matlore.flows.calculation")  # While a new server is still starting.
    if not server:
        yield
        return
    await_server(server, lab.settings.home)
    with temporary_settings({PREFECT_API_URL: server.api_url, PREFECT_API_AUTH_STRING: server.credentials}):
        yield


def _scout_of(requests: Sequence[Request], protocol_is_new: bool) -> list[int | None]:
    """For each request, the one that must end before it starts, so that a failure is met once."""
    first: dict[str, int] = {}
    scouts: list[int | None] = []
    for index, request in enumerate(requests):
        scout = first.setdefault(request.material.family, index)
        # A new protocol is frozen by the first run that converges, so until then they go one by one.
        scouts.append(index - 1 if protocol_is_new and index else scout if scout != index else None)
    return scouts


def _ending(lab: Lab, run_id: str, error: BaseException | None) -> Result:
    """The stored result, with a final state if the flow did not reach one."""
    result = Result.model_validate(lab.runs.result(run_id))
    if result.status not in LIVE:
        return result
    if error is None or isinstance(error, Cancelled):
        ending = {"status": "cancelled", "warnings": ["It was cancelled before it finished."]}
    elif isinstance(error, SandboxUnavailable | OSError):
        ending = {"status": "failed", "warnings": [f"The run could not go on: {error}. Run `matlore doctor`."]}
    else:
        log = lab.folder(run_id) / "error.txt"
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text("".join(traceback.format_exception(error)))
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        ending = {"status": "failed", "warnings": [f"The run broke off ({cause}). The details are in {log}."]}
    result = result.model_copy(update=ending)
    lab.runs.save(result.model_dump(mode="json"))
    return result


def run_batch(
    lab: Lab, method: Method, requests: Sequence[Request], on_progress: Callable[[Result], None]
) -> list[Result]:
    """`on_progress` gets every state of every run, from several threads, and each final one in the given order."""
    lab.reclaim()
    on_progress(blank_result(requests[0], None, None))
    with _prefect(lab):
        from matlore.flows.calculation import WORKPLACE, Workplace, calculation

        # A result says all that Prefect's console log would. The log still reaches its UI.
        for handler in logging.getLogger().handlers + logging.getLogger("prefect").handlers:
            if type(handler).__name__ == "PrefectConsoleHandler":
                handler.setLevel(logging.CRITICAL + 1)
        place = Workplace(lab, method, choose_sandbox(lab.settings), threading.Event(), on_progress)
        WORKPLACE.set(place)
        run_ids = [new_id("run") for _ in requests]
        for run_id, request in zip(run_ids, requests, strict=True):
            lab.runs.submit(
                request.model_dump(mode="json"), blank_result(request, run_id, place.sandbox).model_dump(mode="json")
            )
        with lab.ledger.view() as view:
            protocol = requests[0].protocol
            scouts = _scout_of(requests, protocol_is_new=bool(protocol and not view.protocol(protocol)))

        futures: dict[int, Future[None]] = {}
        results: list[Result] = []

        def collect(index: int) -> None:
            error = futures[index].exception() if index in futures and not futures[index].cancelled() else None
            results.append(_ending(lab, run_ids[index], error))
            on_progress(results[-1])

        # More flows than cores, because a flow between jobs holds none.
        pool = ThreadPoolExecutor(lab.settings.cores + 1)
        try:
            while len(results) < len(requests):
                for index, (request, scout) in enumerate(zip(requests, scouts, strict=True)):
                    if index not in futures and (scout is None or (scout in futures and futures[scout].done())):
                        title = f"{request.task} {request.material.name} on {request.engine}"
                        futures[index] = pool.submit(copy_context().run, calculation, run_ids[index], title)
                wait([f for f in futures.values() if not f.done()], HEARTBEAT_SECONDS, FIRST_COMPLETED)
                lab.runs.renew(run_ids)
                with contextlib.suppress(FileNotFoundError):
                    os.utime(state_file(lab.settings.home))
                while len(results) in futures and futures[len(results)].done():
                    collect(len(results))
        finally:  # Ctrl-C arrives here.
            place.cancelled.set()
            pool.shutdown(cancel_futures=True)
            for index in range(len(results), len(requests)):
                collect(index)
    return results
