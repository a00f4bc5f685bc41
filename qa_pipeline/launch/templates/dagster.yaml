# Settings of the Dagster instance, read when a command starts. QA_PIPELINE_POSTGRES_URL and
# QA_PIPELINE_REDIS_URL add the storage and the run launcher to the copy under .qa-pipeline/.
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 10 # of the daemon's, on all workers together; each is a process
