# Settings of the Dagster instance. The storage block is added to the copy in .qa-pipeline/dagster,
# from QA_PIPELINE_POSTGRES_URL.
telemetry:
  enabled: false
nux:
  enabled: false
