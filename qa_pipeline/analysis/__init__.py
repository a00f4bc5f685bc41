"""Looking into releases and runs. Nothing here decides a gate."""
