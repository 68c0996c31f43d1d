"""Input past a limit is refused by that limit, in a process that could not have held it."""

import gzip
import json
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from networks import inputs

import tinyde_hls
from tinyde_hls.cli.main import main
from tinyde_hls.limits import MAX_UNPACKED_BYTES

# Beyond what the libraries have mapped once they are loaded.
CAPPED = """
import json, resource, sys
import tinyde_hls
from tinyde_hls.cli.main import main
tinyde_hls.train, tinyde_hls.generate, tinyde_hls.predict
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (1 << 30),) * 2)
sys.stderr = sys.stdout
for command in json.loads(sys.argv[1]):
    print("status", main(command), end="\\0")
"""
CASES = {
    "train --data rows.npz --arch mlp --M 1000000000": "from 1 to 256",
    "generate model.pt --M 257": "from 1 to 256",
    'train --data rows.npz --arch mlp --arch-args {"hidden":1000000} --M 2': "536,870,912",
    "generate weights.pt --arch net.py:net --input-shape 3,100000,100000": "The input has shape",
    "generate weights.pt --arch net.py:net --input-shape 3,4000,4000": "Layer '0' has shape",
    "predict model.pt --data bomb.npz": "the limit is 16 GiB",
    "generate bomb.pt": "the limit is 16 GiB",
    "predict model.pt --data t10k-images-idx3-ubyte.gz": "the limit is 16 GiB",
    "predict model.pt --data sparse.csv": "the limit is 16 GiB",
    "predict model.pt --data header.npy": "is damaged",
}


def claim_size(path, entry):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(entry, bytes(1000))
        archive.getinfo(entry).file_size = MAX_UNPACKED_BYTES + 1


@pytest.fixture(scope="module")
def outputs(tmp_path_factory, cnn_checkpoint):
    import torch

    folder = tmp_path_factory.mktemp("limits")
    (folder / "model.pt").symlink_to(cnn_checkpoint)
    np.savez(folder / "rows.npz", x=inputs((4,)), y=np.arange(64) % 2)
    source = "from torch import nn\ndef net(): return nn.Sequential(nn.Conv2d(3, 64, 1))\n"
    (folder / "net.py").write_text(source)
    torch.save(torch.nn.Sequential(torch.nn.Conv2d(3, 64, 1)).state_dict(), folder / "weights.pt")
    claim_size(folder / "bomb.npz", "x.npy")
    claim_size(folder / "bomb.pt", "archive/data.pkl")
    header = b"\0\0\x08\x03" + struct.pack(">3I", 1 << 30, 28, 28)
    (folder / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(header))
    with (folder / "sparse.csv").open("wb") as file:
        file.truncate(MAX_UNPACKED_BYTES + 1)
    with (folder / "header.npy").open("wb") as file:
        facts = {"descr": "<f4", "fortran_order": False, "shape": (1 << 40, 4)}
        np.lib.format.write_array_header_1_0(file, facts)
    commands = json.dumps([[*case.split(), "-o", "out"] for case in CASES])
    printed = subprocess.check_output(
        [sys.executable, "-c", CAPPED, commands], cwd=folder, text=True
    )
    (folder / "sparse.csv").unlink()
    assert not (folder / "out").exists()
    return dict(zip(CASES, printed.split("\0"), strict=False))


def test_each_is_refused_by_its_limit(outputs):
    for command, message in CASES.items():
        assert message in outputs[command] and outputs[command].endswith("status 2"), command


@pytest.mark.parametrize(
    "command",
    [
        "train --from build/model.pt --M 4 --data rows.npz -o rows.npz",
        "prune build/model.pt --data rows.npz -o rows.npz",
        "retune build build/model.pt -o build/graph.npz",
        "predict build --data rows.npz -o build/reference.npz",
        "verify build --data rows.npz --junit rows.npz",
    ],
)
def test_no_output_replaces_an_input(command, cnn_checkpoint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savez("rows.npz", x=inputs((2, 9, 8)), y=np.arange(64) % 3)
    tinyde_hls.generate(cnn_checkpoint, reloadable=True)
    assert main(command.split()) == 2
    assert "is also an input" in capsys.readouterr().err
