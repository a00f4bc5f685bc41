"""From two score tables and a policy to a verdict. Nothing here asks a model."""
