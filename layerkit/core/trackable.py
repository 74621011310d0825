"""The base of everything that holds state, and the one walk that finds it."""

import collections
import enum
import itertools
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import is_
from typing import Any, ClassVar, Protocol, TypeAlias, TypeVar

from layerkit.core.context import context
from layerkit.core.errors import UnsupportedError
from layerkit.core.pickling import Picklable

T = TypeVar("T")
Root = TypeVar("Root", bound="Trackable")
Edges: TypeAlias = Iterable[tuple[Any, Any]]  # each (name, value) that may lead to state

CONTAINERS = (list, tuple, dict, collections.deque)
_EDITABLE = (list, dict, set, collections.deque)
_LONGEST_ALWAYS_ENTERED = 256
_SIMPLE = (bool, int, float, str, type(None))
_MISSING = object()
_chained = itertools.chain.from_iterable
_UNORDERED = (set, frozenset)
_ticks = itertools.count(1)
_plain_data: set[int] = set()  # see `is_plain_data`


class Kind(enum.Enum):
    """What a class declares its objects to be, for code that cannot import the class."""

    OBJECT = enum.auto()
    LAYER = enum.auto()
    MODEL = enum.auto()
    SEQUENTIAL = enum.auto()
    LOSS = enum.auto()
    METRIC = enum.auto()
    OPTIMIZER = enum.auto()
    SEED_GENERATOR = enum.auto()
    AUXILIARY = enum.auto()  # anything else whose variables are not its holder's weights


MODEL_KINDS = (Kind.MODEL, Kind.SEQUENTIAL)
LAYER_KINDS = (Kind.LAYER, *MODEL_KINDS)


class Clock:
    """When any Trackable's attribute last changed. While it stands still, every cache is good."""

    now = 0


class PendingRestore(Protocol):
    """Saved values that wait on an object until it has the variables to take them."""

    unbuilt: bool  # whether the object is a layer that is yet to be built

    def build_begins(self) -> None: ...

    def resume(self, owner: "Trackable") -> None: ...

    def attribute_set(self, owner: "Trackable", name: str) -> None: ...

    def descendant_grew(self, owner: "Trackable") -> None: ...


class Trackable(Picklable):
    """Holds state that layerkit should find: for `weights`, for checkpoints and for graphs.

    Variables and other Trackables are found through attributes, and through lists, tuples, dicts
    and deques nested to any depth. Checkpoints also keep NumPy arrays and generators found that
    way. For any other state, override `get_checkpoint_state` and `set_checkpoint_state`.

    Names that start with `_lk_` are layerkit's. A subclass may use any other private name.
    """

    _lk_kind: ClassVar[Kind] = Kind.OBJECT
    # Attributes that are not followed and whose changes do not count. Subclasses add to these.
    _lk_untracked: ClassVar[frozenset[str]] = frozenset(
        {"_lk_changed_at", "_lk_cache", "_lk_restore"}
    )
    # The labels in checkpoints of layerkit's own attributes. They are part of the file format.
    _lk_labels: ClassVar[Mapping[str, str]] = {}
    _lk_changed_at = 0
    _lk_cache: "Reachable | None" = None
    _lk_restore: PendingRestore | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        inherited = (vars(base).get("_lk_untracked", ()) for base in cls.__mro__)
        cls._lk_untracked = frozenset().union(*inherited)
        labels = (vars(base).get("_lk_labels", {}) for base in reversed(cls.__mro__))
        cls._lk_labels = {name: label for each in labels for name, label in each.items()}

    def __setattr__(self, name: str, value: Any) -> None:
        old = self.__dict__.get(name, _MISSING)
        object.__setattr__(self, name, value)
        same = old is value or (type(old) is type(value) and type(old) in _SIMPLE and old == value)
        if not same and name not in self._lk_untracked and name in self.__dict__:
            mark_changed(self)
            if self._lk_restore is not None:
                self._lk_restore.attribute_set(self, name)

    def __delattr__(self, name: str) -> None:
        object.__delattr__(self, name)
        mark_changed(self)

    def _lk_edges(self) -> Edges:
        """The attributes that are followed, in the order of assignment."""
        untracked = self._lk_untracked
        return [item for item in self.__dict__.items() if item[0] not in untracked]

    def _lk_save(self) -> dict[str, Any]:
        state = super()._lk_save()
        return {key: item for key, item in state.items() if key not in ("changed_at", "cache")}

    def get_checkpoint_state(self) -> Any:
        """State that is not in a variable, for checkpoints to keep, or None if there is none.

        It may hold numbers, strings, bytes, None, NumPy arrays and generators, and tensors, in
        lists, tuples and dicts.
        """
        return None

    def set_checkpoint_state(self, state: Any) -> None:
        """Takes back the state that a checkpoint kept. It runs before variables are restored.

        Args:
            state: What `get_checkpoint_state` gave.
        """


FOLLOWED = (Trackable, *CONTAINERS)


def kind_of(node: object) -> Kind | None:
    return node._lk_kind if isinstance(node, Trackable) else None


def mark_changed(owner: Trackable) -> None:
    """Has caches and graphs that depend on the object check it again."""
    if not owner._lk_changed_at:  # a new one, which may be put anywhere
        _plain_data.clear()
    owner.__dict__["_lk_changed_at"] = Clock.now = next(_ticks)


def state_grew(owner: Trackable) -> None:
    """Call it after a layer is built or a slot is made, before the new state is used."""
    if owner._lk_restore is not None:
        owner._lk_restore.resume(owner)
        return
    frame = context.frame  # a layer that was appended to a list is known only to its callers
    while frame is not None:
        if frame[0]._lk_restore is not None:
            frame[0]._lk_restore.descendant_grew(frame[0])
        frame = frame[1]


def edges_of(node: Any) -> Edges:
    if isinstance(node, Trackable):
        return node._lk_edges()
    return list(node.items() if isinstance(node, dict) else enumerate(node))


def walk(
    root: Any,
    enter: Callable[[Any], bool] = lambda node: True,
    *,
    breadth_first: bool = False,
    edges: Callable[[Any], Edges] = edges_of,
) -> Iterator[tuple[Any, Any, Any]]:
    """Yields (node, parent, edge's name) once for each Trackable and container under `root`.

    The root comes first. Below it, a node's `edges` are followed only if `enter(node)`.
    """
    seen: dict[int, Any] = {}  # holds the nodes, so that no id is used again meanwhile
    waiting = collections.deque([(root, None, None)])
    while waiting:
        node, _, _ = visit = waiting.popleft()
        if id(node) in seen:
            continue
        seen[id(node)] = node
        yield visit
        if node is root or enter(node):
            children = [(x, node, name) for name, x in edges(node) if isinstance(x, FOLLOWED)]
            if breadth_first:
                waiting.extend(children)
            else:
                waiting.extendleft(reversed(children))


def find_all(root: Any, cls: type[T], enter: Callable[[Any], bool] = lambda node: True) -> list[T]:
    """The objects of a class that `walk` meets, in its order."""
    nodes = walk(root, lambda node: enter(node) and not is_plain_data(node))
    return [node for node, _, _ in nodes if isinstance(node, cls)]


def is_plain_data(node: Any) -> bool:
    """Whether it is a long container with no Trackable in it, such as a replay buffer.

    Steps must not pay for its length. So it is searched whole once, and again whenever a Trackable
    has been made; in between, only its ends are.
    """
    if isinstance(node, Trackable) or len(node) <= _LONGEST_ALWAYS_ENTERED:
        return False
    items = _live_values(node) if isinstance(node, dict) else node
    is_known = id(node) in _plain_data
    if _hold_trackables([next(iter(items)), next(reversed(items))] if is_known else list(items)):
        _plain_data.discard(id(node))
        return False
    _plain_data.add(id(node))
    return True


def _hold_trackables(items: list[Any]) -> bool:
    seen: dict[int, Any] = {}
    while items:
        followed = {kind for kind in set(map(type, items)) if issubclass(kind, FOLLOWED)}
        if any(issubclass(kind, Trackable) for kind in followed):
            return True
        inner = {id(x): x for x in items if type(x) in followed and id(x) not in seen}
        seen.update(inner)
        items = list(_chained(x.values() if isinstance(x, dict) else x for x in inner.values()))
    return False


def refuse_hidden_state(nodes: list[Any]) -> None:
    """Raises if a variable or a layer is held only by something that `walk` does not enter."""
    found = set(map(id, nodes))
    for node in nodes:
        for name, holder in edges_of(node):
            if type(holder) in _SIMPLE or id(holder) in found:
                continue
            for item in _hidden_items(holder):
                if isinstance(item, Trackable) and id(item) not in found:
                    raise UnsupportedError(
                        f"{name!r} in a {type(node).__name__} is a {type(holder).__name__} that "
                        f"holds a {type(item).__name__}, which would be neither trained nor saved. "
                        "Use a list, a tuple, a dict or a class derived from layerkit.Trackable."
                    )


def _hidden_items(holder: Any) -> Iterable[Any]:
    if isinstance(holder, _UNORDERED):
        return holder
    if isinstance(holder, types.SimpleNamespace) or _is_dataclass(type(holder)):
        holder = list(getattr(holder, "__dict__", {}).values())
    elif isinstance(holder, collections.UserDict | types.MappingProxyType):
        holder = list(holder.values())
    elif isinstance(holder, collections.UserList):
        holder = holder.data
    else:
        return ()
    return [node for node, _, _ in walk(holder, lambda node: not isinstance(node, Trackable))]


class Contents:
    """What some lists, dicts and sets held, since editing one sets no attribute."""

    def __init__(self, nodes: Iterable[Any]) -> None:
        self._views: list[Any] = []
        for node in nodes:
            if isinstance(node, _EDITABLE):
                self._views += (node, _live_values(node)) if isinstance(node, dict) else (node,)
        self._lengths = list(map(len, self._views))
        self._items = list(_chained(self._views))

    def unchanged(self) -> bool:
        views = self._views  # every step asks, so no loop is in Python
        return [*map(len, views)] == self._lengths and all(map(is_, _chained(views), self._items))


def _live_values(table: dict[Any, Any]) -> Any:
    """A view that follows edits, which a subclass's own `values` need not be."""
    base: Any = collections.OrderedDict if isinstance(table, collections.OrderedDict) else dict
    return base.values(table)


class Reachable:
    """Answers that were worked out from a walk, for as long as the walk would be the same."""

    def __init__(self, root: Trackable) -> None:
        self.time = Clock.now
        nodes = [node for node, _, _ in walk(root, lambda node: not is_plain_data(node))]
        self._data = [node for node in nodes if id(node) in _plain_data and is_plain_data(node)]
        skipped = set(map(id, self._data))
        nodes = [node for node in nodes if id(node) not in skipped]
        refuse_hidden_state(nodes)
        del nodes[0]  # the root, which would be a cycle
        self._owners = [node for node in nodes if isinstance(node, Trackable)]
        self._contents = Contents(nodes)
        self.answers: dict[Any, Any] = {}

    def holds_for(self, root: Trackable) -> bool:
        now = Clock.now
        if self.time != now:
            if any(owner._lk_changed_at > self.time for owner in (root, *self._owners)):
                return False
            self.time = now
        return self._contents.unchanged() and all(map(is_plain_data, self._data))


def remembered(root: Root, question: Callable[[Root], T]) -> T:
    """`question(root)`, worked out again only after something reachable from `root` changes."""
    reachable = root._lk_cache
    if reachable is None or not reachable.holds_for(root):
        reachable = root._lk_cache = Reachable(root)
    if context.recorder is not None:
        context.recorder.observe_question(root, question)
    if question not in reachable.answers:
        reachable.answers[question] = question(root)
    answer: T = reachable.answers[question]
    return answer


def _is_dataclass(cls: type) -> bool:
    dataclasses = sys.modules.get("dataclasses")  # slow to import, and without it there is none
    return dataclasses is not None and bool(dataclasses.is_dataclass(cls))
