import os
from pathlib import Path

# The tests run in several processes; threads within each would only fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder with suite/, papers/ and files/, which is not part of the repository."""
    folder = Path(os.environ.get("SKTS_IMPUTE_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "suite").is_dir():
        pytest.skip(f"no benchmark data in {folder}; set SKTS_IMPUTE_DATA")
    return folder
