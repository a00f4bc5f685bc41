"""One whole gate: its plan, its evidence and its stored decision."""
