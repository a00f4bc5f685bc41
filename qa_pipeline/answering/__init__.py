"""From a question to a validated, logged answer, for the gate and the service alike."""
