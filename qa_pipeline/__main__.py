from qa_pipeline.cli.app import main

main()
