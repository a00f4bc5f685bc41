"""Make the workspace that guards stored formats: python -m tests.stored.make_workspace FILE.zip

Run it once for each new format version, and keep the earlier files as they are. The passages are
the synthetic set's. distilbert really runs; the endpoint and the judge are a scripted server.
"""

import json
import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import yaml

from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace, starter_folder
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.production.alerts import send_alerts
from qa_pipeline.production.days import Traffic
from qa_pipeline.production.sampling import draw_sample, write_sheet
from qa_pipeline.shipping.promotion import BUNDLE, write_bundle
from tests.support.cli import invoke
from tests.support.endpoint import ScriptedEndpoint, answer
from tests.support.gates import run_gate, write_endpoint_release
from tests.support.judged_gates import write_labels
from tests.support.serving import serving

PRICE = {"input_per_million": 1, "output_per_million": 2, "hypothetical": True}


def script(call):
    if "model" not in call.body:  # The webhook.
        return "ok"
    if call.body["model"] == "judge":
        return "no" if "Tom Reed" in call.prompt else "yes"
    return answer(call.prompt.split()[1]) if len(call.prompt) % 2 else answer(None)


def fill(root, url):
    def command(*arguments):
        assert invoke(*arguments, workspace=workspace).exit_code == 0

    for folder in ("golden_sets", "releases"):
        (root / folder).mkdir()
    shutil.copy(starter_folder("releases") / "distilbert.yaml", root / "releases")
    for name, keep in (("synthetic.jsonl", 4), ("injections.jsonl", 2)):
        lines = (starter_folder("golden_sets") / name).read_text().splitlines(keepends=True)
        (root / "golden_sets" / name).write_text("".join(lines[:keep]))
    recipe = {"source": "synthetic.jsonl", "sample": {"size": 12}, "injections": True}
    (root / "golden_sets" / "small.json").write_text(json.dumps({"recipe": recipe}))
    judge = {"reader": "endpoint", "model": "judge", "base_url": url}
    policy = {"golden_sets": ["small"], "latency_sample": 2, "judge": judge, "webhook_env": "HOOK"}
    (root / "gate.yaml").write_text(yaml.safe_dump({"format_version": 2, **policy}))
    workspace = Workspace.at(root)
    command("golden-set", "build", "small")
    command("judge", "validate", write_labels(root / "labels.csv"))

    for name in ("first", "second"):
        write_endpoint_release(workspace, name, url, price=PRICE)
        run = run_gate(workspace, name)
        command("release", "promote", name)
    write_bundle(root / BUNDLE, [run])
    command("release", "rollback", "--reason", "to store one")
    run_gate(workspace, "distilbert", method="sequential")
    for name in ("first", "distilbert"):
        command("record", name)

    with serving(workspace) as client:
        for item in run.items[:4]:
            client.post("/v1/answer", json={"passage": item.passage, "question": item.question})
    today = now().date()
    os.environ["HOOK"] = url
    alerts = {"errors": "to store one"}
    policy = load_policy(workspace.policy_file)
    assert send_alerts(workspace, today, [], alerts, policy) is None
    write_sheet(workspace, draw_sample(Traffic(workspace, policy), today).rows)


def main(fill, script):
    with tempfile.TemporaryDirectory() as scratch, ScriptedEndpoint(script) as server:
        fill(root := Path(scratch), server.url)
        with zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(root.rglob("*")):
                # The list of what `monitor` has read names this scratch folder, and is made again.
                if path.is_file() and path.suffix != ".lock" and path.name != "files.json":
                    archive.write(path, path.relative_to(root))


if __name__ == "__main__":
    main(fill, script)
