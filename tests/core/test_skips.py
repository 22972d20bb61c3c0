import os
import subprocess
import sys

from support.comfy import PACK


def test_skips_are_counted_aloud_and_can_be_made_to_fail(tmp_path):
    (tmp_path / "test_one.py").write_text(
        "import pytest\ndef test_a(): pytest.skip('no browser')\ndef test_b(): pass\n"
    )
    whole = "import pytest\npytest.skip('no host', allow_module_level=True)\ndef test_c(): ...\ndef test_d(): ...\n"
    (tmp_path / "test_two.py").write_text(whole)

    def run(*arguments):
        command = sys.executable, "-m", "pytest", "-p", "support.skips", *arguments
        environment = os.environ | {"PYTHONPATH": str(PACK / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    lenient = run()
    assert lenient.returncode == 0
    assert "NOT TESTED: 3 test functions were skipped (2 as no host; 1 as no browser)" in lenient.stdout
    assert run("--no-skips", "test_one.py").returncode == 1 and run("--no-skips", "test_two.py").returncode != 0
