"""Types and checks that the commands share."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tinyde_hls.atomic import replacing
from tinyde_hls.data import Dataset, Signature, read_data_for
from tinyde_hls.errors import InputError
from tinyde_hls.ir.arrays import Array

File = str | os.PathLike[str]
Files = File | Sequence[File]


def as_paths(files: Files) -> list[Path]:
    return [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]


def read_foreign(ood: Files, signature: Signature, target: str | None) -> dict[str, Array]:
    return {
        str(path): read_data_for(path, signature, target=target, labels="ignored").x
        for path in as_paths(ood)
    }


def check_choice(option: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"There is no {option} {value!r}. Use one of {', '.join(choices)}.")


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**64:
        raise InputError(f"The seed {seed} is out of range; give one from 0 to 2**64 - 1.")


def check_not_an_input(output: Path, example: str, *sources: Files | Dataset | None) -> None:
    named = (source for source in sources if isinstance(source, str | os.PathLike | list | tuple))
    inputs = [path for source in named for path in as_paths(source)]
    if output.is_dir():
        raise InputError(f"The output {output} is a folder. Name a file, such as {example}.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"The output {output} is also an input. Choose another name with -o.")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """As ``replacing``, with a failure put in the user's terms."""
    try:
        with replacing(path) as partial:
            yield partial
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another path."
        ) from error
