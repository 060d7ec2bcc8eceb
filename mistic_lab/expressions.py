"""A model's arithmetic as data, which can be printed in any language."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

Operand: TypeAlias = "Expression | float"

# How tightly each operator binds. Every language that we print agrees on these.
_BINDING = {">": 0, "+": 1, "-": 1, "*": 2, "/": 2}


@dataclass(frozen=True)
class Expression:
    """An operator or function with its operands, or a name, which has none.

    Examples
    --------
    >>> bump = exp(-0.5 * total(square(ROW - CENTRE)))
    >>> Language({"total": "sum({0})", "square": "({0})^2"}).write(bump)
    'exp(-0.5 * sum((row - centre)^2))'
    """

    operator: str
    operands: tuple["Operand | str", ...] = ()

    def __add__(self, other: Operand) -> "Expression":
        if not isinstance(other, Expression) and other <= 0:
            return Expression("-", (self, -other)) if other else self
        return Expression("+", (self, other))

    def __radd__(self, other: float) -> "Expression":
        return Expression("+", (other, self)) if other else self

    def __sub__(self, other: Operand) -> "Expression":
        return Expression("-", (self, other)) if isinstance(other, Expression) else self + -other

    def __rsub__(self, other: float) -> "Expression":
        return Expression("-", (other, self))

    def __mul__(self, other: "Expression") -> "Expression":
        return Expression("*", (self, other))

    def __rmul__(self, factor: float) -> "Expression":
        """Multiply by a number, which joins the one that already scales this, if there is one."""
        match self:
            case Expression("*", (float() as own, Expression() as rest)):
                return factor * own * rest
            case Expression("/", (Expression() as rest, float() as own)):
                return factor / own * rest
        return self if factor == 1 else Expression("*", (float(factor), self))

    def __truediv__(self, other: Operand) -> "Expression":
        return self if other == 1 else Expression("/", (self, other))

    def __rtruediv__(self, other: float) -> "Expression":
        return Expression("/", (other, self))

    def __gt__(self, other: Operand) -> "Expression":
        return Expression(">", (self, other))


# What a feature sees: its cell. For a category that is its position among them, from 1.
VALUE = Expression("value")
# What a kernel sees: two lists of encoded columns. Arithmetic on lists goes item by item.
ROW, CENTRE = Expression("row"), Expression("centre")
# What a readout sees: the output of the only machine, or the list of several machines' outputs.
SCORE, SCORES = Expression("score"), Expression("scores")


def asinh(value: Expression) -> Expression:
    return Expression("asinh", (value,))


def exp(value: Expression) -> Expression:
    return Expression("exp", (value,))


def tanh(value: Expression) -> Expression:
    return Expression("tanh", (value,))


def sqrt(value: Expression) -> Expression:
    return Expression("sqrt", (value,))


def absolute(value: Expression) -> Expression:
    return Expression("abs", (value,))


def square(value: Expression) -> Expression:
    return Expression("square", (value,))


def power(base: Expression, exponent: float) -> Expression:
    return Expression("power", (base, exponent))


def at_least(value: Expression, bound: float) -> Expression:
    return Expression("max", (value, bound))


def at_most(value: Expression, bound: float) -> Expression:
    return Expression("min", (value, bound))


def where(condition: Expression, then: Operand, otherwise: Operand) -> Expression:
    return Expression("where", (condition, then, otherwise))


def is_category(value: Expression, position: int, label: str) -> Expression:
    """Return 1 or 0. A program knows the category by its position, and a reader by its label."""
    return Expression("is_category", (value, position, label))


def total(items: Expression) -> Expression:
    """Add up a list."""
    return Expression("total", (items,))


def largest(items: Expression) -> Expression:
    return Expression("largest", (items,))


def position_of_largest(items: Expression) -> Expression:
    """Return the position, from 1, of a list's first largest item."""
    return Expression("position_of_largest", (items,))


@dataclass(frozen=True)
class Language:
    """How one language writes what is not ``a + b`` or ``function(a, b)``.

    Attributes
    ----------
    spellings : mapping
        By function, a template in which {0}, {1} and so on stand for the operands.
    digits : int or None
        The significant digits of a number; by default as many as it needs.
    """

    spellings: Mapping[str, str]
    digits: int | None = None

    def write(self, expression: "Operand | str", **names: str) -> str:
        """Print an expression. ``names`` says what stands for each of its names."""
        if isinstance(expression, str):
            return expression
        if not isinstance(expression, Expression):
            return self.number(expression)
        operator, operands = expression.operator, expression.operands
        if not operands:
            return names.get(operator, operator)
        parts = [self.write(operand, **names) for operand in operands]
        if operator in self.spellings:
            return self.spellings[operator].format(*parts)
        if operator not in _BINDING:
            return f"{operator}({', '.join(parts)})"
        left, right = map(_binding, operands)
        own = _BINDING[operator]
        first = f"({parts[0]})" if left < own else parts[0]
        second = f"({parts[1]})" if right <= own else parts[1]
        return f"{first} {operator} {second}"

    def number(self, value: float) -> str:
        if self.digits:
            return f"{value:.{self.digits}g}"
        return repr(float(value)).removesuffix(".0")


def _binding(operand: "Operand | str") -> int:
    operator = operand.operator if isinstance(operand, Expression) else ""
    return _BINDING.get(operator, len(_BINDING))
