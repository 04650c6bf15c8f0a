"""Consolidation, as a Prefect flow of its own."""

from functools import partial

from prefect import flow
from prefect.artifacts import create_table_artifact

from matlore.agent.lab import Lab
from matlore.flows.calculation import step
from matlore.memory.consolidation import STEPS, Done
from matlore.settings import load_settings


@flow(name="matlore consolidation", flow_run_name="consolidate the memory", persist_result=False, retries=0)
def consolidation() -> list[Done]:
    """Evolves the field, distils circuits, flags contradictions, fits the weights and archives what has faded."""
    store = Lab(load_settings()).memory
    done = [step(name, name, partial(work, store)) for name, work in STEPS.items() if name not in store.off]
    store.publish()
    create_table_artifact([{"step": each.step, "outcome": each.detail} for each in done], key="consolidation")
    return done
