"""The smaller forms of a model that ``generate`` tries for its advice, when no design fits."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from tinyde_hls.commands.numbers import Request
from tinyde_hls.errors import InputError, LossError
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.progress import quietly
from tinyde_hls.schedule.advice import Smaller

_WIDTHS = (8, 6, 4)


def smaller_models(
    lower: Callable[[Request, int], IntGraph], request: Request, *, members: int, widest: int
) -> list[Smaller]:
    """With fewer bits, fewer members, and fixed tables. ``lower`` runs only on demand.

    Only widths below ``widest`` are tried.
    """

    def lowered(changes: dict[str, tuple[Request, int]]) -> Iterator[tuple[str, IntGraph]]:
        for option, values in changes.items():
            try:
                with quietly():
                    graph = lower(*values)
            except (InputError, LossError):  # so the advice could not be followed
                continue
            yield option, graph

    halves = (members >> shift for shift in range(1, members.bit_length() - 1))
    narrower = (replace(request, bits=width) for width in _WIDTHS if width < widest)
    fixed = {"no --reloadable": (replace(request, reloadable=False), members)}
    return [
        lowered({f"--bits {one.bits}": (one, members) for one in narrower}),
        lowered({f"--M {count}": (request, count) for count in halves}),
        lowered(fixed if request.reloadable else {}),
    ]
