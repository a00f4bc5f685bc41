"""What every other part needs: items, errors, files, hashes, configuration, the workspace."""
