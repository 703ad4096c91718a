"""The numeric factors of a formula as exact polynomials in the columns that they multiply."""

from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction

from suite.spec import expression
from suite.spec.syntax import Node

type Monomial = tuple[int, ...]  # its variables' numbers, sorted, and repeated for powers
type Polynomial = dict[Monomial, Fraction]  # no coefficient is zero

ONE: Polynomial = {(): Fraction(1)}
_MOST_PRODUCTS = 1_000  # of two monomials, in one multiplication
_MOST_POWER = 20


class TooLarge(ArithmeticError):
    """The expansion has too many monomials to be worth forming."""


def plus(left: Polynomial, right: Polynomial, multiple: Fraction | int = 1) -> Polynomial:
    total = left | {m: left.get(m, 0) + multiple * value for m, value in right.items()}
    return {monomial: value for monomial, value in total.items() if value}


def times(left: Polynomial, right: Polynomial) -> Polynomial:
    if len(left) * len(right) > _MOST_PRODUCTS:
        raise TooLarge
    product: Polynomial = defaultdict(Fraction)
    for first, a in left.items():
        for second, b in right.items():
            product[tuple(sorted(first + second))] += a * b
    return {monomial: value for monomial, value in product.items() if value}


def power(base: Polynomial, exponent: int) -> Polynomial:
    return times(base, power(base, exponent - 1)) if exponent else ONE


def degree(polynomial: Polynomial) -> int:
    return max(map(len, polynomial), default=0)


def expanded(tree: Node, variable: Callable[[Node], Polynomial]) -> Polynomial:
    """Multiply out sums, products and whole powers. Any other part, such as log(x), is a variable."""
    if not expression.symbols(tree):
        return plus({}, ONE, Fraction(expression.constant(tree)))
    if tree.is_call("I"):
        return expanded(tree.args[0], variable)
    match tree.kind, tree.value:
        case "sum" | "prefix", signs if signs != "!":
            total: Polynomial = {}
            for sign, arg in zip(signs, tree.args):
                total = plus(total, expanded(arg, variable), 1 if sign == "+" else -1)
            return total
        case "infix", "*":
            return times(*(expanded(arg, variable) for arg in tree.args))
        case "infix", "/" | "^" if not expression.symbols(tree.args[1]):
            number = Fraction(expression.constant(tree.args[1]))
            if tree.value == "/" and number:
                return plus({}, expanded(tree.args[0], variable), 1 / number)
            if tree.value == "^" and number in range(_MOST_POWER + 1):
                return power(expanded(tree.args[0], variable), int(number))
    return variable(tree)
