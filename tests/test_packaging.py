"""An editable install reads the checkout, so only a built wheel shows what users would lack."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGED_FOLDERS = ("tinyde_hls", "golden", "templates", "hw_tests")


def tracked_files():
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    return [Path(name) for name in listing.split("\0") if name]


def test_the_wheel_holds_exactly_the_tracked_files_of_the_package(tmp_path):
    source = tmp_path / "source"
    expected = set()
    for path in tracked_files():
        (source / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, source / path, follow_symlinks=False)
        if path.parts[0] in PACKAGED_FOLDERS and not (ROOT / path).is_symlink():
            expected.add(path if path.parts[0] == "tinyde_hls" else "tinyde_hls" / path)

    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*build, source], check=True)

    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packaged = {Path(name) for name in archive.namelist() if ".dist-info/" not in name}
    assert Path("tinyde_hls/golden/__init__.py") in expected
    assert packaged == expected
