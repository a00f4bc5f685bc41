"""The `qa-pipeline` command."""
