"""Writing the files that Prometheus and Grafana load."""

import json
from pathlib import Path

import yaml

from qa_pipeline.core.files import write_whole
from qa_pipeline.gate.policy import Policy
from qa_pipeline.monitoring.grafana import grafana_dashboard
from qa_pipeline.monitoring.prometheus import alert_rules

_HEADING = "# Written from gate.yaml by `qa-pipeline dashboards`. Change the limits there.\n"


def write_dashboards(policy: Policy, folder: Path) -> dict[str, Path]:
    rules, grafana = folder / "prometheus-rules.yaml", folder / "grafana-dashboard.json"
    write_whole(rules, _HEADING + yaml.safe_dump(alert_rules(policy), sort_keys=False, width=100))
    write_whole(grafana, json.dumps(grafana_dashboard(policy), indent=2) + "\n")
    return {"prometheus_rules": rules, "grafana_dashboard": grafana}
