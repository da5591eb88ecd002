"""Finding the matrix in a group."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ..errors import InputError
from .arrays import Array, Group


def is_sparse(node: Array | Group | None) -> bool:
    return isinstance(node, Group) and node.attrs.get("encoding-type") in ("csr_matrix", "csc_matrix")


def dims_of(node: Array | Group) -> tuple[str, ...]:
    """The names of a dense or sparse array's axes, or nothing."""
    return node.dims if isinstance(node, Array) else tuple(node.attrs.get("_ARRAY_DIMENSIONS", ()))


def pick(root: Array | Group, name: str | None) -> tuple[str, Array | Group]:
    """The path and the node of the named array; else of ``X``, or of the only matrix."""
    if isinstance(root, Array) or is_sparse(root):
        if name is not None:
            raise InputError(
                f"{root.name} is a single array, so it has no array {name!r}. Leave out --array."
            )
        return "", root
    node = root.get(name or "X")
    if node is not None and (isinstance(node, Array) or is_sparse(node)):
        return (name or "X").strip("/"), node
    matrices = dict(_matrices(root, ""))
    if name is None and len(matrices) == 1:
        return matrices.popitem()
    raise InputError(
        f"{root.name} has no array {repr(name) if name else 'X'}. "
        f"Its matrices: {', '.join(sorted(matrices)) or 'none'}. Choose one with --array."
    )


def _matrices(group: Group, prefix: str) -> Iterator[tuple[str, Array | Group]]:
    """Arrays of two or more axes, other than the coordinates and cell bounds of their neighbours."""
    nodes = {}
    for name in group.names():
        with contextlib.suppress(InputError):  # a member that cannot be opened is no candidate
            nodes[name] = group.child(name)
    found = {name: node for name, node in nodes.items() if node is not None}
    helpers = " ".join(
        str(node.attrs.get(key, "")) for node in found.values() for key in ("bounds", "coordinates")
    )
    for name, node in found.items():
        if isinstance(node, Group) and not is_sparse(node):
            yield from _matrices(node, f"{prefix}{name}/")
        elif (isinstance(node, Group) or len(node.shape) > 1) and name not in helpers.split():
            yield prefix + name, node
