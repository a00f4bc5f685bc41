load_from:
  - python_module:
      module_name: qa_pipeline.definitions
      location_name: qa_pipeline
