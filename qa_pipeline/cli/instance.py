"""The workspace's Dagster home, which the command line and the UI share."""

import os
from pathlib import Path

import yaml

from qa_pipeline.core.config import read_yaml
from qa_pipeline.core.files import write_whole
from qa_pipeline.core.workspace import Workspace

POSTGRES_VARIABLE = "QA_PIPELINE_POSTGRES_URL"
TEMPLATES = Path(__file__).parent / "templates"


def dagster_home(workspace: Workspace) -> Path:
    """Write the instance's settings: the workspace's dagster.yaml, plus its storage."""
    settings = read_yaml(settings_file(workspace, "dagster.yaml"))
    if os.environ.get(POSTGRES_VARIABLE):
        # The variable's name is stored rather than its value, which holds a password.
        settings["storage"] = {"postgres": {"postgres_url": {"env": POSTGRES_VARIABLE}}}
    home = workspace.state / "dagster"
    write_whole(home / "dagster.yaml", yaml.safe_dump(settings))
    return home


def settings_file(workspace: Workspace, name: str) -> Path:
    """The workspace's own copy of a Dagster file, or the shipped one."""
    own = workspace.root / name
    return own if own.is_file() else TEMPLATES / name
