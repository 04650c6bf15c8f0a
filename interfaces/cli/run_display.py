"""This module prints one run for people: its result first, then its warnings and changes, and last what it learned."""

import csv
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import count, islice
from pathlib import Path

from rich.text import Text

from matlore.agent.result import AttemptSummary, Result
from matlore.interfaces.api import Memory
from matlore.interfaces.cli.display import Progress, TableRow, coloured_status, counted, out, plain, shortened, table
from matlore.interfaces.cli.options import emit, say
from matlore.interfaces.cli.record_display import score_shares
from matlore.memory.procedures import SCRIPTS
from matlore.memory.records import Record
from matlore.records import Change, Check, headline
from matlore.tasks.structures.wording import family_in_words

WHY_RETRIEVED = {
    "scope": "its scope covers the run",
    "mention": "a person's fact that bears on the run",
    "search": "found by search",
    "unread": "found by search, past the depth or the token budget",
}
ANSWER_CHARACTERS = 400
UNSTARTED_SHOWN = 10  # Of the rows of an interrupted list, which may be thousands.
INDENT = 2
TABLE_ROWS = 20
TABLE_COLUMNS = 8
CELL_CHARACTERS = 40
RUNS_NAMED = 10


def _is_script(result: Result) -> bool:
    """Tell whether the run was of a script or a sentence, and so had no engine of its own."""
    return result.engine == SCRIPTS


def _has_changed_the_run(record_id: str, result: Result) -> bool:
    return record_id in result.guardrails_applied or record_id in result.reused


def _cost(result: Result) -> str:
    parts = [
        counted(result.attempts, "attempt"),
        counted(result.engine_calls, "engine call"),
        f"{result.cpu_seconds:.1f} CPU s",
    ]
    if result.model:
        parts.append(f"{result.tokens:,} tokens")
        parts.append(counted(result.tool_calls, "tool call"))
        if result.cost_usd:
            parts.append(f"${result.cost_usd:.4f}")
    return ", ".join(parts)


def _print_title(result: Result) -> None:
    title = f"{result.task} {result.structure}".strip()
    if not _is_script(result):
        title += f" ({family_in_words(result.family)}) on {result.engine}"
    cost = "" if result.dry_run else f"  {_cost(result)}"
    out.print(plain(f"{title}: "), coloured_status(result), cost, sep="", soft_wrap=True)


def _value_rows(result: Result, in_full: bool) -> Iterator[TableRow]:
    values = result.values
    is_recipe = not _is_script(result) and result.task != "deck"
    if is_recipe and not in_full:
        values = headline(values) or values
    for name, quantity in values.items():
        if name not in result.answer:
            yield name.replace("_", " "), plain(quantity, style="bold")


def _verified_rows(result: Result) -> Iterator[TableRow]:
    if verified := result.verified:
        lines = [f"{verified.run_id} on {verified.engine} ended {verified.status}"]
        lines += [f"{name.replace('_', ' ')} {quantity}" for name, quantity in headline(verified.values).items()]
        yield "verified", "\n".join(lines)


def _script_rows(result: Result, in_full: bool) -> Iterator[TableRow]:
    for name, value in result.answer.items():
        unit = result.values[name].unit if name in result.values else ""
        answer = f"{json.dumps(value, ensure_ascii=False)} {unit}"
        if not in_full:
            answer = shortened(answer, ANSWER_CHARACTERS)
        yield name, plain(answer, style="bold")
    for skill in result.reused:
        yield "reused", f"the skill {skill}"
    for choice in result.choices:
        yield Text("model's choice", style="cyan"), choice
    run_ids = result.recipe_runs if in_full else result.recipe_runs[:RUNS_NAMED]
    if run_ids:
        others = len(result.recipe_runs) - len(run_ids)
        yield "recipe runs", ", ".join(run_ids) + (f", and {others} more" if others else "")
    if result.follows:
        yield "follows", result.follows


def _prediction_rows(result: Result) -> Iterator[TableRow]:
    for prediction in result.predictions:
        text = prediction.text
        if prediction.measured is not None:
            text += f"; measured {prediction.measured:.4g} {prediction.unit}".rstrip()
        if prediction.runs:
            text += f" [from {', '.join(prediction.runs[:3])}]"
        yield "expected", text


def _change_label(change: Change, attempt: AttemptSummary, result: Result) -> str:
    if attempt.number > 1:
        return "repaired"
    return "reused" if _has_changed_the_run(change.rule, result) else "set"


def _change_rows(result: Result, in_full: bool) -> Iterator[TableRow]:
    """List every change to a setting. None is ever hidden, or settings would drift without the user's knowledge."""
    for attempt in result.history:
        attempt_label = f"attempt {attempt.number}"
        for change in attempt.changes:
            label = attempt_label if in_full else _change_label(change, attempt, result)
            proposer = f", as {change.proposed_by} proposed" if change.proposed_by else ""
            yield label, f"{change}{proposer}: {change.reason} [{change.rule}]"
        if in_full and attempt.jobs:
            yield attempt_label, f"jobs {' '.join(attempt.jobs)}"


def _check_label(check: Check) -> str:
    if not check.passed:
        return "failed"
    return "reused" if check.remembered else "checked"


def _check_rows(result: Result, in_full: bool) -> Iterator[TableRow]:
    for check in result.checks:
        if not (in_full or check.name == "spin" or check.remembered):
            continue
        text = f"{check.name}: {check.detail}" if check.detail else check.name
        if check.remembered:
            text += f" [{check.remembered}]"
        yield _check_label(check), text


def _remark_rows(result: Result) -> Iterator[TableRow]:
    for fact in result.facts:
        yield Text("lab fact", style="cyan"), f"{fact.text} [{fact.author}, {fact.id}]"
    for note in [*result.conditions, *result.notes]:
        yield "note", note
    for loss in result.lessons_lost:
        yield f"lost at {loss.stage}", loss.detail


def _theory_rows(result: Result) -> Iterator[TableRow]:
    theory = result.theory
    yield "theory", ", ".join([f"{theory.engine} {theory.version}", theory.method, *theory.pseudopotentials.values()])
    yield "settings", " ".join(f"{name}={value}" for name, value in result.settings.items())
    yield "fingerprint", result.fingerprint or "none yet"


def _origin_rows(result: Result, in_full: bool) -> Iterator[TableRow]:
    yield from result.inputs.items()
    if result.children and not _is_script(result):  # A sentence lists them as its recipe runs.
        yield "child runs", ", ".join(result.children)
    if result.parent:
        yield "child of", result.parent
    if result.retry_of:
        yield "retry of", f"{result.retry_of}, whose finished jobs it took over"
    if in_full:
        yield "submitted by", result.submitted_by
        yield "batch", result.batch
        yield "sandbox", result.sandbox
        yield "flow run", result.flow_run_id


def _learned_rows(learned: Sequence[Record], verbose: bool) -> Iterator[TableRow]:
    if verbose:
        for record in learned:
            yield "learned", f"{record.kind}: {record.text} [{record.id}]"
    elif learned:
        kinds = Counter(record.kind for record in learned)
        summary = ", ".join(counted(number, kind) for kind, number in kinds.items())
        yield "learned", f"{summary} (see --verbose)"


def _cell(text: str) -> str:
    try:
        return f"{float(text):.6g}"
    except ValueError:
        return shortened(text, CELL_CHARACTERS)


def _print_answer(result: Result) -> None:
    """Print a sentence's answer in words, and the start of its table. A script may have written that file."""
    for line in result.summary.splitlines():
        table([[line]], indent=INDENT)
    path = Path(result.files.get("table", ""))
    rows = []
    if result.status == "ok" and path.is_file():
        with path.open(encoding="utf-8", errors="replace", newline="") as file, suppress(csv.Error):
            rows = [[_cell(text) for text in row[:TABLE_COLUMNS]] for row in islice(csv.reader(file), TABLE_ROWS + 1)]
    if rows:
        out.print()
        table(rows[1:], header=rows[0], indent=INDENT)
    out.print()


def _print_files(result: Result) -> None:
    """Say where the run's files are. A path is never folded, so that it can be copied."""
    if _is_script(result):
        for name, path in result.files.items():
            if name.startswith("script"):
                say(f"  {Path(path).parent} holds the script and what it wrote")
            else:
                say(f"  {name}: {path}")
        if result.question:
            say(f'  To reply: matlore ask "YOUR ANSWER" --after {result.run_id}')
        elif result.summary:
            say(f"  This is the run {result.run_id}.")
    elif result.folder:
        names = dict.fromkeys(Path(path).name for path in result.files.values())
        jobs = "jobs.zip" if Path(result.folder, "jobs.zip").is_file() else "jobs/"
        say(f"  {result.folder} holds {', '.join([*names, jobs])}")


def show_result(
    result: Result, read_record: Callable[[str], Record], *, verbose: bool = False, in_full: bool = False
) -> None:
    """Print a run.

    With `verbose`, each record that it learned gets a row. With `in_full`, so does each value, attempt and check.
    """
    if result.task == "exec" and result.stdout:  # What a user's script printed is its result.
        say(result.stdout.rstrip("\n"))
    _print_title(result)
    if result.summary:
        _print_answer(result)
    rows = list(_value_rows(result, in_full))
    rows.extend(_verified_rows(result))
    if _is_script(result):
        rows.extend(_script_rows(result, in_full))
    label = "question" if result.question else "warning"
    rows.extend((Text(label, style="yellow"), warning) for warning in result.warnings)
    rows.extend(_change_rows(result, in_full))
    rows.extend(_prediction_rows(result))
    rows.extend(_check_rows(result, in_full))
    rows.extend(_remark_rows(result))
    if (in_full or result.dry_run) and not _is_script(result):
        rows.extend(_theory_rows(result))
    rows.extend(_origin_rows(result, in_full))
    learned = [read_record(record_id) for record_id in result.learned]
    rows.extend(_learned_rows(learned, verbose))
    table(rows, indent=INDENT)
    _print_files(result)
    out.print()


def show_retrieved(result: Result, memory: Memory) -> None:
    """Print the records that a run retrieved, as each read at the time, and why it was retrieved."""
    rows = []
    for found in result.retrieved:
        record, _ = memory.history(found.id)[found.version - 1]
        reasons = [WHY_RETRIEVED[found.by]]
        if _has_changed_the_run(found.id, result):
            reasons.append("it changed the run")
        if found.signals:
            reasons.append(score_shares(found.signals))
        rows.append((f"{found.id} v{found.version}", f"{record.text}\n{'; '.join(reasons)}"))
    out.print("It retrieved:" if rows else "It retrieved nothing.")
    table(rows, indent=INDENT)


def progress_with_results(*, as_json: bool, verbose: bool) -> Progress:
    """Return a display that shows how the runs go on, and prints each one that ends."""
    open_memory = cache(Memory)  # It is opened once, and not before the input has been accepted.
    unstarted = count(1)

    def print_result(result: Result) -> None:
        if as_json:
            emit(result.model_dump(mode="json"))
            return
        has_not_started = result.status == "cancelled" and not result.attempts
        if has_not_started and next(unstarted) > UNSTARTED_SHOWN:
            return
        show_result(result, open_memory().show, verbose=verbose)

    return Progress(print_result)
