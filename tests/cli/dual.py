"""Random formulas, and their values and derivatives by forward differentiation in NumPy."""

import random
from dataclasses import dataclass

import numpy as np
from scipy import special

BELL = 2 / np.sqrt(np.pi)


@dataclass
class Dual:
    value: np.ndarray
    slope: np.ndarray

    def __add__(self, other):
        return Dual(self.value + other.value, self.slope + other.slope)

    def __sub__(self, other):
        return Dual(self.value - other.value, self.slope - other.slope)

    def __mul__(self, other):
        return Dual(self.value * other.value, self.slope * other.value + self.value * other.slope)

    def through(self, function, slope):
        return Dual(function(self.value), slope(self.value) * self.slope)


def choose(condition, a, b):
    return Dual(np.where(condition, a.value, b.value), np.where(condition, a.slope, b.slope))


def positive(x):
    return x * x + Dual(0.5, 0)


def bounded(x):
    return x.through(lambda v: 0.9 * np.sin(v), lambda v: 0.9 * np.cos(v))


def power(a, b):
    value = a.value**b.value
    return Dual(value, value * (b.slope * np.log(a.value) + b.value * a.slope / a.value))


def angle(a, b):
    return Dual(np.arctan2(a.value, b.value), (a.slope * b.value - a.value * b.slope) / (a.value**2 + b.value**2))


def sinc(x):
    return np.sinc(x / np.pi)


def function(name, value, slope, domain=None):
    """`domain` keeps the argument where the function is smooth."""
    argument = {None: "{0}", positive: "{0}^2 + 0.5", bounded: "0.9*sin({0})"}[domain]
    return f"{name}({argument})", lambda a, _: (domain(a) if domain else a).through(value, slope)


# Each is a text with places for two operands, and what it means.
OPERATORS = [
    ("{0} + {1}", lambda a, b: a + b),
    ("{0} - {1}", lambda a, b: a - b),
    ("{0}*{1}", lambda a, b: a * b),
    ("-{0}*{1}", lambda a, b: Dual(-1, 0) * a * b),
    ("{0}/({1}**2 + 0.5)", lambda a, b: a * positive(b).through(lambda v: 1 / v, lambda v: -1 / v**2)),
]
FUNCTIONS = [
    function("exp", np.exp, np.exp, bounded),
    function("expm1", np.expm1, np.exp, bounded),
    function("log", np.log, lambda v: 1 / v, positive),
    function("log1p", np.log1p, lambda v: 1 / (1 + v), positive),
    function("sqrt", np.sqrt, lambda v: 0.5 / np.sqrt(v), positive),
    function("rsqrt", lambda v: v**-0.5, lambda v: -0.5 * v**-1.5, positive),
    function("sin", np.sin, np.cos),
    function("cos", np.cos, lambda v: -np.sin(v)),
    function("tan", np.tan, lambda v: np.cos(v) ** -2, bounded),
    function("asin", np.arcsin, lambda v: (1 - v * v) ** -0.5, bounded),
    function("acos", np.arccos, lambda v: -((1 - v * v) ** -0.5), bounded),
    function("tanh", np.tanh, lambda v: 1 - np.tanh(v) ** 2),
    function("sinc", sinc, lambda v: -np.sign(v) * special.spherical_jn(1, np.abs(v))),
    function("erf", special.erf, lambda v: BELL * np.exp(-v * v)),
    function("erfc", special.erfc, lambda v: -BELL * np.exp(-v * v)),
    function("abs", np.abs, np.sign),
    function("floor", np.floor, np.zeros_like),
    function("atan", np.arctan, lambda v: 1 / (1 + v * v)),
    function("sinh", np.sinh, np.cosh, bounded),
    function("cosh", np.cosh, np.sinh, bounded),
    function("log2", np.log2, lambda v: 1 / (v * np.log(2)), positive),
    function("log10", np.log10, lambda v: 1 / (v * np.log(10)), positive),
    function("cbrt", np.cbrt, lambda v: v ** (-2 / 3) / 3, positive),
    function("lgamma", special.gammaln, special.digamma, positive),
    function("ceil", np.ceil, np.zeros_like),
    function("sign", np.sign, np.zeros_like),
    ("hypot({0}, {1}^2 + 0.5)", lambda a, b: power(a * a + positive(b) * positive(b), Dual(0.5, 0))),
    ("({0}^2 + 0.5)^-3", lambda a, _: power(positive(a), Dual(-3.0, 0))),
    ("({0}^2 + 0.5)^-1.5", lambda a, _: power(positive(a), Dual(-1.5, 0))),
    ("pow({0}^2 + 0.5, 0.9*sin({1}))", lambda a, b: power(positive(a), bounded(b))),
    ("atan2({0}, {1}^2 + 0.5)", lambda a, b: angle(a, positive(b))),
    ("min({0}, {1})", lambda a, b: choose(b.value < a.value, b, a)),
    ("max({0}, 0.3)", lambda a, _: choose(a.value < 0.3, Dual(0.3, 0), a)),
    ("where({0} > 0.3 and not {1} <= 0.1, {0}, {1})", lambda a, b: choose((a.value > 0.3) & (b.value > 0.1), a, b)),
    ("({0} < 0.2 or {1} >= 0.7)*{1}", lambda a, b: choose((a.value < 0.2) | (b.value >= 0.7), b, Dual(0.0, 0))),
]


class RandomFormula:
    """Defines the terms t0, t1, ..., each of which applies the next function to a random expression."""

    def __init__(self, seed, names, functions=None):
        self.random = random.Random(seed)
        self.names = names
        self.terms = [self.node(rule, 1) for rule in self.random.sample(FUNCTIONS, functions or len(FUNCTIONS))]
        self.outputs = [f"t{n}" for n in range(len(self.terms))]
        definitions = "".join(f"{name} = {text};\n" for name, (text, _) in zip(self.outputs, self.terms, strict=True))
        self.listed = f"{definitions}[{', '.join(self.outputs)}]"
        self.summed = definitions + " + ".join(self.outputs)

    def node(self, rule, depth):
        (a_text, a), (b_text, b) = (self.operand(depth) for _ in range(2))
        return f"({rule[0].format(a_text, b_text)})", lambda values: rule[1](a(values), b(values))

    def operand(self, depth):
        if depth > 0:
            return self.node(self.random.choice(OPERATORS), depth - 1)
        name = self.random.choice(self.names)
        return name, lambda values: values[name]

    def values(self, values):
        return [term(values) for _, term in self.terms]

    def total(self, values):
        return sum(self.values(values), Dual(0, 0))
