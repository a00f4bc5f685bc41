from qa_pipeline.definitions import defs

# Loading reads from whichever instance Dagster last saw. Once a test's tick has run, that may be an
# instance which is gone, so the definitions are loaded before any test.
defs.get_repository_def()
