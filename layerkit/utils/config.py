"""A bag of settings."""

import difflib
import json
from collections.abc import Iterator, MutableMapping
from typing import Any

from layerkit.core.absent import AbsentNameError
from layerkit.core.errors import StateError


class Config(MutableMapping[str, Any]):
    """A dict of settings that are also attributes, and that can be frozen.

    Args:
        **kwargs: The first settings.

    Example:
        ```python
        import layerkit as keras

        config = keras.utils.Config(learning_rate=0.01)
        config.batch_size = 64
        config.freeze()
        print(config["batch_size"], config.to_json())
        ```
    """

    _lk_items: dict[str, Any]
    _lk_frozen: bool

    def __init__(self, **kwargs: Any) -> None:
        vars(self).update(_lk_items=kwargs, _lk_frozen=False)

    @property
    def frozen(self) -> bool:
        """Whether changes are refused."""
        return self._lk_frozen

    def freeze(self) -> None:
        """Makes any change raise an error."""
        vars(self)["_lk_frozen"] = True

    def unfreeze(self) -> None:
        """Allows changes again."""
        vars(self)["_lk_frozen"] = False

    def as_dict(self) -> dict[str, Any]:
        """A copy of the settings."""
        return dict(self._lk_items)

    def to_json(self) -> str:
        """The settings as JSON."""
        return json.dumps(self._lk_items)

    def _lk_changeable(self, key: str) -> dict[str, Any]:
        if self._lk_frozen:
            raise StateError(f"cannot change {key!r} in a frozen Config: call unfreeze() first")
        return self._lk_items

    def __getitem__(self, key: str) -> Any:
        return self._lk_items[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._lk_changeable(key)[key] = value

    def __delitem__(self, key: str) -> None:
        del self._lk_changeable(key)[key]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._lk_items))

    def __len__(self) -> int:
        return len(self._lk_items)

    def __getattr__(self, name: str) -> Any:
        items = vars(self).get("_lk_items", {})  # there are none while it is being unpickled
        if name not in items:
            near = difflib.get_close_matches(name, items, 1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise AbsentNameError(f"this Config has no setting {name!r}.{hint}")
        return items[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __repr__(self) -> str:
        return f"<Config {self._lk_items}>"
