"""One inventory for a run that covers several projects."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from promptflight.inventory.item import Item
from promptflight.inventory.listing import Inventory, take_inventory
from promptflight.linting.projects import ProjectScope


def inventory_of(scopes: Sequence[ProjectScope], root: Path) -> Inventory:
    """Prompts are named from `root`. Where two projects see one call, the outer one saw more of it."""
    parts = [
        take_inventory(scope.paths, scope.config, scope.root, scope.nested, None, scope.original) for scope in scopes
    ]
    items: list[Item] = []
    for scope, part in zip(scopes, parts, strict=True):
        prefix = "".join(f"{name}/" for name in scope.root.parts[len(root.parts) :])
        seen = {item.span for item in part.items}
        items = [item for item in items if item.span not in seen]
        items += (replace(item, name=prefix + item.name) for item in part.items)
    return Inventory(sorted(items, key=lambda item: item.name), [step for part in parts for step in part.unread])
