"""`serve`, its deployments and its schedules, on a real Prefect server."""

import os
import subprocess
import sys

import httpx
import pytest
from ase.build import bulk
from scripted_model import NAME, solving
from services import Patient, eventually, serving


class Prefect(httpx.Client):
    def __init__(self, server):
        super().__init__(
            base_url=server.api_url, auth=tuple(server.credentials.split(":")), transport=Patient(), timeout=60
        )

    def deployment(self, flow):
        return self.get(f"/deployments/name/matlore {flow}/{os.environ['MATLORE_DEPLOYMENT_NAME']}").json()

    def start(self, flow, **parameters):
        return self.post(f"/deployments/{self.deployment(flow)['id']}/create_flow_run", json={"parameters": parameters})

    def runs(self, flow, state):
        of = {"deployment_id": {"any_": [self.deployment(flow)["id"]]}, "state": {"type": {"any_": [state]}}}
        return self.post("/flow_runs/filter", json={"flow_runs": of}).json()

    def ended(self, flow_run_id):
        def final():
            state = self.get(f"/flow_runs/{flow_run_id}").json()["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and state

        return eventually(final)

    def artifacts(self, flow_run_id):
        found = self.post("/artifacts/filter", json={"flow_runs": {"id": {"any_": [flow_run_id]}}}).json()
        return {artifact["key"]: artifact["data"] for artifact in found}


@pytest.fixture
def prefect(server, request, monkeypatch):
    monkeypatch.setenv("MATLORE_DEPLOYMENT_NAME", request.node.name[:50])
    with Prefect(server) as client:
        yield client


def test_calculations_come_from_submit_from_the_api_and_from_prefects_command(matlore, prefect, tmp_path):
    assert "matlore serve" in matlore("submit", "eos", "Cu").stderr
    (tmp_path / "runner_storage").touch()  # Prefect's own choice, as closed to us as another user's folder.
    with serving(matlore, TMPDIR=str(tmp_path)) as process:
        assert "already running" in matlore("serve").stderr
        assert prefect.start("calculations", structures="Cu").status_code == 409, "its parameters are typed"
        refused = prefect.start("calculations", structures=["Xx"]).raise_for_status().json()["id"]
        name = f"matlore calculations/{os.environ['MATLORE_DEPLOYMENT_NAME']}"
        parameters = ["-p", 'structures=["Ag"]', "-p", 'set={"scan_points": 7}']
        own = os.environ | {"PREFECT_HOME": str(tmp_path / "prefect"), "DO_NOT_TRACK": "1"}
        subprocess.run([sys.executable, "-m", "prefect", "deployment", "run", name, *parameters], check=True, env=own)
        assert "Xx is not an element" in prefect.ended(refused)["message"]
        eventually(lambda: prefect.runs("calculations", "COMPLETED"))
        assert matlore.json("stop") == [{"stopped": True}]
        assert process.wait(30) == 0

    # With nothing serving they wait, and need no file.
    bulk("Cu").write(path := tmp_path / "cu.cif", format="cif")
    (queued,), (unwanted,) = matlore.json("submit", "eos", path), matlore.json("submit", "eos", "Au")
    path.unlink()
    assert (queued["status"], queued["deployment"]) == ("queued", name)
    prefect.post(f"/flow_runs/{unwanted['flow_run_id']}/set_state", json={"state": {"type": "CANCELLED"}})
    with serving(matlore):
        assert prefect.ended(queued["flow_run_id"])["type"] == "COMPLETED"
        silver, copper, gold = eventually(lambda: (r := matlore.json("runs"))[2]["status"] != "queued" and r)
    assert (silver["status"], silver["engine_calls"], silver["deployment"]) == ("ok", 7, name)
    assert (copper["status"], copper["run_id"], gold["status"]) == ("ok", queued["run_id"], "cancelled")
    assert copper["flow_run_id"] == queued["flow_run_id"]
    assert "lattice" in prefect.artifacts(copper["flow_run_id"])["results"]


def test_schedules_fire_and_an_evaluation_that_falls_raises_an_event(matlore, prefect):
    (taught,) = matlore.json("run", "eos", "Al")
    (before,) = matlore.json("eval", "emt-metals", "--only", "Al", "--rounds", "1", "--snapshot", "now")
    assert (before["round"], before["correct"], before["first_attempt"], before["engine_calls"]) == (1, 1, 1, 5)
    matlore.json("memory", "rollback", "0")

    schedules = {"MATLORE_CONSOLIDATION_SCHEDULE": "40", "MATLORE_EVALUATION_SCHEDULE": "45"}
    with serving(matlore, MATLORE_EVALUATION_CASES="Al", **schedules):
        nightly = eventually(lambda: prefect.runs("consolidation", "COMPLETED"))[0]
        weekly = eventually(lambda: prefect.runs("evaluation", "COMPLETED"))[0]
        named = {"filter": {"event": {"name": ["matlore.evaluation.regressed"]}}}
        event = eventually(lambda: prefect.post("/events/filter", json=named).json()["events"])[-1]
    assert nightly["auto_scheduled"]
    assert weekly["auto_scheduled"]
    assert "evolved" in prefect.artifacts(nightly["id"])["consolidation"]
    assert prefect.artifacts(weekly["id"]).keys() == {"evaluation", "learning-curves"}
    rule = next(record for record in taught["learned"] if record.startswith("g-"))
    assert f"{rule}, which a case that got worse used, was retired" in "\n".join(event["payload"]["findings"])
    assert prefect.deployment("evaluation")["paused"], "so that missed runs do not pile up"


def test_a_model_takes_a_scheduled_evaluation_and_a_submitted_sentence(matlore, prefect, model, mattools):
    model.otherwise = solving(lambda _: "def main():\n    return {'x': 1 + 1}")
    scheduled = {"SUITE": "mattools", "CASES": "test_pchip_eval", "ROUNDS": "2", "SCHEDULE": "60"}
    with serving(matlore, MATLORE_MODEL=NAME, **{f"MATLORE_EVALUATION_{k}": v for k, v in scheduled.items()}):
        (queued,) = matlore.json("submit", "Add one and one", "--model", NAME)
        assert prefect.ended(queued["flow_run_id"])["type"] == "COMPLETED"
        weekly = eventually(lambda: prefect.runs("evaluation", "COMPLETED"))[0]
    assert matlore.json("runs", queued["run_id"])[0]["answer"] == {"x": 2}
    report = prefect.artifacts(weekly["id"])["evaluation"]
    assert weekly["auto_scheduled"]
    assert all(f"| {arm} | {number} | 100.0" in report for arm in ("bare", "full") for number in (1, 2)), report


def test_the_inbox_is_emptied_and_each_file_gets_a_receipt(matlore, prefect, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "good.csv").write_text("task,structure\neos,Cu\n")
    (inbox / "bad.csv").write_text("task,structure\neos,Xx\n")
    with serving(matlore, MATLORE_INBOX=str(inbox), MATLORE_INBOX_SCHEDULE="off"):
        assert prefect.ended(prefect.start("inbox").json()["id"])["type"] == "COMPLETED"
        (taken,), (refused,) = (inbox.glob(f"{fate}/*.txt") for fate in ("taken", "refused"))
        assert matlore.json("runs", taken.read_text().split()[-2], "--wait")[0]["formula"] == "Cu"
    assert ("Xx is not an element" in refused.read_text(), list(inbox.glob("*.csv"))) == (True, [])


def test_a_schedule_that_cannot_be_read_is_refused(matlore, prefect):
    done = matlore("serve", MATLORE_EVALUATION_SCHEDULE="on sundays")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "evaluation_schedule cannot be 'on sundays'" in done.stderr
