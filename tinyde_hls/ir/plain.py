"""Graphs as plain containers, for file formats that must not run code when they are read."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, get_type_hints

import numpy as np
from typeguard import CollectionCheckStrategy, TypeCheckError, check_type

from tinyde_hls.ir.arrays import Array

Record = TypeVar("Record")

# A field's metadata. While it is None it is left out, so that files and digests stay as they were.
OPTIONAL = {"optional": True}

_EVERY_ITEM = CollectionCheckStrategy.ALL_ITEMS
_declared: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def to_plain(value: Any, store: Callable[[Array], Any]) -> Any:
    """Records become dicts with their ``type``. ``store`` says what stands for an array."""
    if is_dataclass(value):
        own = ((f, getattr(value, f.name)) for f in fields(value))
        kept = ((f, item) for f, item in own if item is not None or f.metadata != OPTIONAL)
        items = {f.name: to_plain(item, store) for f, item in kept}
        return {"type": type(value).__name__, **items}
    if isinstance(value, np.ndarray):
        return store(value)
    if isinstance(value, tuple | list):
        return [to_plain(item, store) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def digest(value: Any) -> str:
    """A SHA-256 hash of records and of the arrays in them."""

    def store(array: Array) -> str:
        return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()

    return hashlib.sha256(json.dumps(to_plain(value, store)).encode()).hexdigest()


def from_plain(plain: Any, records: Iterable[type], fetch: Callable[[Any], Any]) -> Any:
    """Builds only the given ``records``. ``fetch`` sees each leaf, and undoes ``store``."""
    by_name = {record.__name__: record for record in records}

    def build(value: Any) -> Any:
        if isinstance(value, dict) and "type" in value:
            items = {key: build(item) for key, item in value.items() if key != "type"}
            return typed(by_name[value["type"]](**items))
        return tuple(map(build, value)) if isinstance(value, list) else fetch(value)

    return build(plain)


def typed(record: Record) -> Record:
    """Raises TypeError unless each field of a record from a file has its declared type."""
    for name, value in vars(record).items():
        try:
            check_type(value, _declared(type(record))[name], collection_check_strategy=_EVERY_ITEM)
        except TypeCheckError as error:
            raise TypeError(f"{type(record).__name__}.{name} is {value!r:.40}") from error
    return record
