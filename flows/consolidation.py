"""Consolidation, as a Prefect flow of its own."""

from contextvars import ContextVar
from functools import partial

from prefect import flow
from prefect.artifacts import create_table_artifact

from matlore.flows.calculation import step
from matlore.memory.consolidation import STEPS, Done
from matlore.memory.store import Store

MEMORY: ContextVar[Store] = ContextVar("memory")


@flow(name="matlore consolidation", flow_run_name="consolidate the memory", persist_result=False, retries=0)
def consolidation() -> list[Done]:
    store = MEMORY.get()
    done = [step(name, name, partial(work, store)) for name, work in STEPS.items() if name not in store.off]
    store.publish()
    create_table_artifact([{"step": each.step, "outcome": each.detail} for each in done], key="consolidation")
    return done
