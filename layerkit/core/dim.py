"""Sizes that are not known while a model is being built."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, TypeAlias

from layerkit.core.errors import SymbolicError
from layerkit.core.operators import Binary, Operators, op_table
from layerkit.core.pickling import pickled_as

# A Dim is a polynomial: a sorted tuple of (atoms, coefficient). An atom is
# ("symbol", serial, name) or ("quotient", numerator's terms, denominator's terms).
Atom: TypeAlias = tuple[Any, ...]
Terms: TypeAlias = tuple[tuple[tuple[Atom, ...], int], ...]

_serials = itertools.count()


def _terms_of(size: Any) -> Terms | None:
    if isinstance(size, Dim):
        return size.terms
    is_number = hasattr(size, "__index__") and not isinstance(size, Operators)
    return (((), int(size)),) if is_number else None


def _collect(terms: Iterable[tuple[Iterable[Atom], int]]) -> Any:
    """The sum of the terms: a Dim, or an int if nothing unknown is left."""
    sums: Counter[tuple[Atom, ...]] = Counter()
    for atoms, coefficient in terms:
        sums[tuple(sorted(atoms))] += coefficient
    kept = tuple(sorted(item for item in sums.items() if item[1]))
    return Dim(kept) if any(atoms for atoms, _ in kept) else sums[()]


def _add(first: Terms, second: Terms) -> Any:
    return _collect(first + second)


def _subtract(first: Terms, second: Terms) -> Any:
    return _collect([*first, *((atoms, -factor) for atoms, factor in second)])


def _multiply(first: Terms, second: Terms) -> Any:
    return _collect((a + b, m * n) for a, m in first for b, n in second)


def _floor_divide(numerator: Terms, denominator: Terms) -> Any:
    exact, rest = [], []
    divisor, factor = Counter(denominator[0][0]), denominator[0][1]
    for atoms, coefficient in numerator:
        if len(denominator) == 1 and divisor <= Counter(atoms) and coefficient % factor == 0:
            exact.append((tuple((Counter(atoms) - divisor).elements()), coefficient // factor))
        else:
            rest.append((atoms, coefficient))
    if not any(atoms for atoms, _ in (*rest, *denominator)):
        return _collect(exact) + _collect(rest) // factor
    if tuple(rest) == denominator:
        return 1
    quotient = [((("quotient", tuple(rest), denominator),), 1)] if rest else []
    return _collect([*exact, *quotient])


def _remainder(numerator: Terms, denominator: Terms) -> Any:
    return _collect(numerator) - _floor_divide(numerator, denominator) * _collect(denominator)


def _operator(
    on_terms: Callable[[Terms, Terms], Any] | None, on_tensors: Binary
) -> tuple[Any, Any]:
    """A method and its reflection. With anything but a whole number, the result is a tensor."""

    def forward(self: Any, other: Any) -> Any:
        first, second = _terms_of(self), _terms_of(other)
        if on_terms and first is not None and second is not None:
            return on_terms(first, second)
        return NotImplemented if isinstance(other, list | tuple) else on_tensors(self, other)

    return forward, lambda self, other: forward(other, self)


class Dim:
    """An unknown size, or a formula in unknown sizes. `.shape` shows it as None."""

    __slots__ = ("terms",)

    def __init__(self, terms: Terms) -> None:
        self.terms = terms

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_as(Dim, self.terms)

    @classmethod
    def unknown(cls, name: str = "size") -> "Dim":
        return cls((((("symbol", next(_serials), name),), 1),))

    def evaluate(self, sizes: Mapping["Dim", Any]) -> Any:
        """The formula on the given values of its unknowns: anything with +, * and //."""

        def value_of(atom: Atom) -> Any:
            if atom[0] == "symbol":
                return sizes[Dim((((atom,), 1),))]
            return Dim(atom[1]).evaluate(sizes) // Dim(atom[2]).evaluate(sizes)

        return sum(math.prod(map(value_of, atoms), start=factor) for atoms, factor in self.terms)

    __add__, __radd__ = _operator(_add, lambda a, b: op_table.add(a, b))
    __sub__, __rsub__ = _operator(_subtract, lambda a, b: op_table.subtract(a, b))
    __mul__, __rmul__ = _operator(_multiply, lambda a, b: op_table.multiply(a, b))
    __floordiv__, __rfloordiv__ = _operator(_floor_divide, lambda a, b: op_table.floor_divide(a, b))
    __mod__, __rmod__ = _operator(_remainder, lambda a, b: op_table.mod(a, b))
    __truediv__, __rtruediv__ = _operator(None, lambda a, b: op_table.divide(a, b))
    __pow__, __rpow__ = _operator(None, lambda a, b: op_table.power(a, b))

    def __neg__(self) -> Any:
        return self * -1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dim) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(self.terms)

    def _refuse(self, *_: object) -> NoReturn:
        raise SymbolicError(
            f"the size `{self}` is not known while the model is being built. Give the Input a "
            "fixed size there, or give the layer a compute_output_shape method."
        )

    __index__ = __int__ = __float__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse

    def __repr__(self) -> str:
        def show(atom: Atom) -> str:
            return atom[2] if atom[0] == "symbol" else f"({Dim(atom[1])})//({Dim(atom[2])})"

        return " + ".join(
            "*".join([str(factor)] * (factor != 1 or not atoms) + [show(atom) for atom in atoms])
            for atoms, factor in reversed(self.terms)
        )


# An int or a Dim. Shape rules do the same arithmetic on both.
Size: TypeAlias = Any
Shape: TypeAlias = tuple[Size, ...]


def is_known(*sizes: Size) -> bool:
    return not any(type(size) is Dim for size in sizes)


def agree(first: Size, second: Size) -> bool:
    """Whether two sizes can be equal."""
    return first == second or not is_known(first, second)


def shapes_agree(first: Shape, second: Shape) -> bool:
    return first == second or (len(first) == len(second) and all(map(agree, first, second)))


def public_shape(shape: Shape) -> tuple[Any, ...]:
    return tuple(None if type(size) is Dim else size for size in shape)


def smaller(first: Size, second: Size) -> Size:
    """`min` of two sizes. Where one is unknown, it is a formula that an exporter can evaluate."""
    if first == second or is_known(first, second):
        return first if first == second else min(first, second)
    first_is_larger = (2 * first + 1) // (first + second + 1)  # 1 or 0
    return first + first_is_larger * (second - first)
