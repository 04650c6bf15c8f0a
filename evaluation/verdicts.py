"""Says in words whether the memory helped on a suite of calculations."""

from collections.abc import Sequence

from matlore.evaluation.grading import SuiteRound

# The same job's CPU time varies from run to run, so a smaller share than this is no gain and no loss.
NOISE = 0.1
# The time of a quicker engine is mostly that of starting it, so its calls are counted instead.
LEAST_SECONDS_A_CALL = 1


def _effect(with_memory: SuiteRound, without: SuiteRound) -> str:
    """Right answers count before the cost does."""
    if with_memory.wrong_called_ok > without.wrong_called_ok or with_memory.correct < without.correct:
        return "did harm"
    if with_memory.correct > without.correct:
        return "helped"
    cost = with_memory.cpu_seconds / max(without.cpu_seconds, 1e-9)
    if without.cpu_seconds < LEAST_SECONDS_A_CALL * without.engine_calls:
        cost = with_memory.engine_calls / without.engine_calls
    if cost > 1 + NOISE:
        return "cost time"
    return "helped" if cost < 1 - NOISE else "made no clear difference"


def _figures(first: SuiteRound, second: SuiteRound) -> str:
    return (
        f"{first.correct} of {len(first.cases)} correct against {second.correct}, "
        f"{first.engine_calls} engine calls against {second.engine_calls}, "
        f"and {first.cpu_seconds:.0f} CPU s against {second.cpu_seconds:.0f}"
    )


def suite_verdict(rounds: Sequence[SuiteRound]) -> str:
    """Judge new work and repeated work apart, as a memory that only makes repeats cheaper is worth far less."""
    with_memory = [scored for scored in rounds if scored.arm == "memory"]
    control = next((scored for scored in rounds if scored.arm == "none"), None)
    sentences = []
    if with_memory and control:
        first = with_memory[0]
        sentences.append(f"The memory {_effect(first, control)} in the first round: {_figures(first, control)}.")
    if len(with_memory) > 1:
        last = with_memory[-1]
        before = control or with_memory[0]
        sentences.append(f"The memory {_effect(last, before)} when the cases came again: {_figures(last, before)}.")
    if not sentences:
        return "This cannot tell whether the memory helped. That needs the arms memory and none, or two rounds."
    if not control:
        sentences.append("No arm ran without the memory, so this says nothing about new work.")
    return " ".join(sentences)
