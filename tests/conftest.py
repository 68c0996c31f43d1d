import os

import pytest
from hypothesis import settings

# pytest-xdist has a worker for each core already.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cnn_checkpoint(tmp_path_factory):
    """`small_cnn` with four members."""
    from networks import inputs, random_ensemble, small_cnn

    import tinyde_hls

    x = inputs((2, 9, 8))
    path = tmp_path_factory.mktemp("cnn") / "cnn.pt"
    return tinyde_hls.save(random_ensemble(small_cnn, x, 4), path, calibration=x, head="logits")
