import os
import subprocess
import sys

import pytest

VARIABLES = ("HF_HUB_DISABLE_TELEMETRY", "DISABLE_TELEMETRY", "DO_NOT_TRACK")


@pytest.mark.parametrize(("chosen", "off"), [({}, True), ({VARIABLES[0]: "0"}, False)])
def test_the_model_hubs_telemetry_is_off_unless_the_user_turns_it_on(chosen, off):
    environment = {name: text for name, text in os.environ.items() if name not in VARIABLES}
    code = "import qa_pipeline, huggingface_hub.constants as c; print(c.HF_HUB_DISABLE_TELEMETRY)"
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment | chosen)
    assert printed.decode().strip() == str(off)
