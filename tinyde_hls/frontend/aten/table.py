"""Every operator that can be imported.

A translator takes the site and the operator's first argument, and its keyword parameters are the
other arguments. One that it does not list makes the call unsupported, so none is ever ignored.
"""

import inspect
from typing import Any

from tinyde_hls.frontend.aten import (
    activations,
    arithmetic,
    concatenation,
    moves,
    norms,
    pools,
    recurrent,
    resizing,
    weighted,
)
from tinyde_hls.frontend.aten.refusal import UnsupportedError
from tinyde_hls.frontend.aten.site import Site, Translator, Value
from tinyde_hls.frontend.aten.views import View

TRANSLATORS: dict[str, Translator] = (
    activations.TRANSLATORS
    | arithmetic.TRANSLATORS
    | concatenation.TRANSLATORS
    | moves.TRANSLATORS
    | norms.TRANSLATORS
    | pools.TRANSLATORS
    | recurrent.TRANSLATORS
    | resizing.TRANSLATORS
    | weighted.TRANSLATORS
)
# The others take data as their first argument only.
_DATA_ANYWHERE = {*arithmetic.TRANSLATORS, *concatenation.TRANSLATORS, "addmm", "lstm"}


def translate(operator: str, site: Site, arguments: dict[str, Any]) -> Value:
    """Add a call's nodes. Among its ``arguments``, those that depend on the input are views."""
    if operator not in TRANSLATORS:
        raise UnsupportedError
    translator = TRANSLATORS[operator]
    others = dict(arguments)
    first = others.pop(next(iter(others)))
    computed = [name for name, value in others.items() if _holds_data(value)]
    if computed and operator not in _DATA_ANYWHERE:
        raise UnsupportedError(
            f"computes its argument '{computed[0]}' from the input, where a constant is needed"
        )
    try:
        inspect.signature(translator).bind(site, first, **others)
    except TypeError as error:
        raise UnsupportedError(f"is called in an unknown way ({error})") from None
    return translator(site, first, **others)


def _holds_data(value: object) -> bool:
    return any(map(_holds_data, value)) if isinstance(value, list) else isinstance(value, View)
