import pytest
from jobs.commands import Studio


@pytest.fixture
def studio(tmp_path, capsys):
    return Studio(tmp_path, capsys)
