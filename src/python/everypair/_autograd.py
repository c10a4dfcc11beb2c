"""PyTorch's autograd for sum and eval.

The backward pass of a call is another call, whose formula the library derives, so it can be differentiated in turn.
"""

import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy

from ._calls import Error
from ._inputs import Table, is_path
from ._result import Result

Keywords = dict[str, Any]
Runner = Callable[[Keywords], Result]

# In one call, since a backward pass spells them out.
MOST_SPELLED_WEIGHTS = 64
_MOST_VARIABLES = 256


def _is_tracked(value: Any) -> bool:
    return getattr(value, "requires_grad", False) is True


def _holds_tracked(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_is_tracked, value.values()))
    return any(map(_holds_tracked, value)) if isinstance(value, list | tuple) else _is_tracked(value)


def _items(value: Any) -> Iterator[tuple[Any, Any]]:
    """A plain array is one item, under the key None."""
    return iter(value.items() if isinstance(value, Mapping) else [(None, value)])


def needs_gradient(keywords: Keywords) -> bool:
    torch = sys.modules.get("torch")
    if not hasattr(torch, "is_grad_enabled") or not torch.is_grad_enabled():  # type: ignore[union-attr]
        return False
    for name in ("box", "cutoff", "pair_values"):
        if name in keywords and _holds_tracked(keywords[name]):
            raise Error(f"`{name}` requires a gradient, which would not flow through this call; pass tensor.detach()")
    return any(
        _is_tracked(value) for name in ("table", "queries", "set", "times") for _, value in _items(keywords.get(name))
    )


@dataclass(frozen=True)
class _Slot:
    """Where a tensor goes among a call's keywords, and the library's names for its columns or its one value."""

    keyword: str
    key: Any
    variables: tuple[str, ...]
    side: str = "i"  # whose rows a sum gives its gradient to: the queries, or with "j" their table

    @property
    def is_shared(self) -> bool:
        return self.keyword in ("set", "total weights")


@dataclass(frozen=True)
class _Call:
    run: Runner
    keywords: Keywords
    slots: tuple[_Slot, ...]
    steps: tuple[tuple[str, ...], ...] = ()

    def keywords_with(self, tensors: tuple[Any, ...]) -> Keywords:
        keywords = {**self.keywords, "backward pass": True, "steps": self.steps}
        for slot, tensor in zip(self.slots, tensors, strict=True):
            value = float(tensor.detach()) if slot.is_shared else tensor.detach()
            held = keywords.get(slot.keyword)
            keywords[slot.keyword] = value if slot.key is None else {**(held or {}), slot.key: value}
        return keywords

    def __call__(self, tensors: tuple[Any, ...]) -> Result:
        return self.run(self.keywords_with(tensors))

    def outputs(self, result: Result) -> dict[str, Any]:
        """Its columns by their names, and its totals as "total:NAME"."""
        totals = {f"total:{name}": numpy.float64(total) for name, total in result._answer.get("totals", {}).items()}
        return {**result._given, **totals}

    def weigh(
        self, tensors: tuple[Any, ...], results: dict[str, Any], weights: dict[str, Any]
    ) -> list[tuple[_Slot, Any]]:
        """What the next step takes beside this one's tensors."""
        raise NotImplementedError

    def step(self, side: str, variables: list[str]) -> "_Call":
        raise NotImplementedError

    def derivative(self, slot: _Slot, outputs: dict[str, Any]) -> list[Any]:
        raise NotImplementedError


class _Sum(_Call):
    def __call__(self, tensors: tuple[Any, ...]) -> Result:
        keywords = self.keywords_with(tensors)
        for name in ("weights of i", "weights of j"):
            if name in keywords:
                keywords[name] = Table(keywords[name], "the gradient").described()
        return self.run(keywords)

    def weigh(
        self, tensors: tuple[Any, ...], results: dict[str, Any], weights: dict[str, Any]
    ) -> list[tuple[_Slot, Any]]:
        side = self.steps[-1][0] if self.steps else "i"

        def slot(step: int, field: str) -> _Slot:
            name = f"{step}:{field}"
            if field.startswith("total:"):
                return _Slot("total weights", name, (name,))
            return _Slot(f"weights of {side}", name, (name,), side)

        reduction = "sum" if self.steps else self.keywords.get("reduce") or "sum"
        known = [] if reduction == "sum" else [(slot(0, field), result) for field, result in results.items()]
        if reduction in ("min", "max"):
            known = [(place, result.detach()) for place, result in known]
            counting = replace(self, slots=(*self.slots, *(place for place, _ in known)))
            counting = replace(counting, keywords={**self._later_keywords(), "counts ties": True})
            ties = counting((*tensors, *(result for _, result in known)))
            weights = {
                field: weight / _as_tensor(ties[field], weight).clamp(min=1) for field, weight in weights.items()
            }
        return known + [(slot(len(self.steps) + 1, field), weight) for field, weight in weights.items()]

    def _later_keywords(self) -> Keywords:
        return {**self.keywords, "total": False, "allow_nonfinite": True, "checkpoint": None, "checkpoint_every": None}

    def step(self, side: str, variables: list[str]) -> _Call:
        return replace(self, keywords=self._later_keywords(), steps=(*self.steps, (side, *variables)))

    def derivative(self, slot: _Slot, outputs: dict[str, Any]) -> list[Any]:
        return [outputs[f"total:{name}" if slot.is_shared else name] for name in slot.variables]


@dataclass(frozen=True)
class _Eval(_Call):
    """Its weights are further columns of its table."""

    def weigh(
        self, tensors: tuple[Any, ...], results: dict[str, Any], weights: dict[str, Any]
    ) -> list[tuple[_Slot, Any]]:
        names = [f"{len(self.steps) + 1}:{field}" for field in weights]
        return [(_Slot("table", name, (name,)), weight) for name, weight in zip(names, weights.values(), strict=True)]

    def step(self, side: str, variables: list[str]) -> _Call:
        return replace(self, steps=(*self.steps, tuple(variables)))

    def derivative(self, slot: _Slot, outputs: dict[str, Any]) -> list[Any]:
        return [outputs[name].sum() if slot.is_shared else outputs[name] for name in slot.variables]


def _as_tensor(value: Any, like: Any) -> Any:
    torch = sys.modules["torch"]
    return value if isinstance(value, torch.Tensor) else torch.as_tensor(value, device=like.device)


@functools.cache
def _function() -> Any:
    """Made on first use, since the package never imports PyTorch."""
    torch = sys.modules["torch"]

    class Everypair(torch.autograd.Function):  # type: ignore[name-defined,misc]
        @staticmethod
        def forward(context: Any, call: _Call, done: list[Result], *tensors: Any) -> tuple[Any, ...]:
            done.append(call(tensors))
            outputs = call.outputs(done[0])
            like = next((value for value in outputs.values() if isinstance(value, torch.Tensor)), tensors[0])
            results = tuple(_as_tensor(value, like) for value in outputs.values())
            is_reduced = not call.steps and call.keywords.get("reduce") not in (None, "sum")
            context.call, context.names = call, list(outputs)
            context.set_materialize_grads(False)
            context.save_for_backward(*tensors, *(results if is_reduced else ()))
            return results

        @staticmethod
        def backward(context: Any, *cotangents: Any) -> tuple[Any, ...]:
            call, saved = context.call, context.saved_tensors
            tensors, results = saved[: len(call.slots)], saved[len(call.slots) :]
            weights = {name: u for name, u in zip(context.names, cotangents, strict=True) if u is not None}
            wanted = [k for k, is_needed in enumerate(context.needs_input_grad[2:]) if is_needed and weights]
            gradients = _gradients(call, tensors, dict(zip(context.names, results, strict=False)), weights, wanted)
            return None, None, *(gradients.get(k) for k in range(len(tensors)))

    return Everypair


def _apply(call: _Call, tensors: tuple[Any, ...]) -> tuple[Result, dict[str, Any]]:
    done: list[Result] = []
    outputs = _function().apply(call, done, *tensors)
    return done[0], dict(zip(call.outputs(done[0]), outputs, strict=True))


def _gradients(
    call: _Call, tensors: tuple[Any, ...], results: dict[str, Any], weights: dict[str, Any], wanted: list[int]
) -> dict[int, Any]:
    """A call for each side that has a wanted tensor."""
    gradients: dict[int, Any] = {}
    if not wanted:
        return gradients
    added = call.weigh(tensors, results, weights)
    weighed = replace(call, slots=(*call.slots, *(slot for slot, _ in added)))
    for side in sorted({call.slots[k].side for k in wanted}):
        own = [k for k in wanted if call.slots[k].side == side]
        variables = [name for k in own for name in call.slots[k].variables]
        outputs: dict[str, Any] = {}
        for first in range(0, len(variables), _MOST_VARIABLES):
            step = weighed.step(side, variables[first : first + _MOST_VARIABLES])
            outputs |= _apply(step, (*tensors, *(tensor for _, tensor in added)))[1]
        for k in own:
            columns = sys.modules["torch"].stack(call.derivative(call.slots[k], outputs), -1)
            gradients[k] = columns.reshape(tensors[k].shape).to(tensors[k])
    return gradients


def _tracked(keywords: Keywords) -> tuple[tuple[_Slot, ...], tuple[Any, ...]]:
    """The tensors that require a gradient, with their slots."""
    found = [(_Slot("set", key, (key,)), value) for key, value in _items(keywords.get("set")) if _is_tracked(value)]
    if several := [slot.key for slot, value in found if value.numel() != 1]:
        raise Error(f'set["{several[0]}"] must be one number; a value for each row is a column of the table')
    for keyword, prefix in (("table", "#"), ("queries", "#"), ("times", "times:")):
        side = "j" if keyword != "queries" and keywords.get("queries") is not None else "i"
        items = list(_items(keywords.get(keyword)))
        first = 0 if keyword == "times" and len(items) > 1 and items[0][0] == "i" else 1  # as that is left out
        for key, value in items if any(_is_tracked(value) for _, value in items) else ():
            shape = getattr(value, "shape", None) or numpy.shape(value)
            width = shape[1] if len(shape) > 1 else 1
            if _is_tracked(value):
                found.append((_Slot(keyword, key, tuple(f"{prefix}{first + k}" for k in range(width)), side), value))
            first += width
    return tuple(slot for slot, _ in found), tuple(tensor for _, tensor in found)


def _snapshot(value: Any) -> Any:
    """The backward pass comes later, when an input may have changed. PyTorch itself watches the tensors it tracks."""
    if isinstance(value, Mapping):
        return {key: _snapshot(item) for key, item in value.items()}
    if isinstance(value, list | Iterator):
        return [_snapshot(item) for item in value]
    if isinstance(value, sys.modules["torch"].Tensor):
        return value if value.requires_grad else value.clone()
    return value.copy() if hasattr(value, "copy") and not callable(value) else value


class _Differentiable(Result):
    """A result whose columns and totals are tensors with a history."""

    def __init__(self, result: Result, outputs: dict[str, Any]) -> None:
        answer = {**result._answer}
        if "totals" in answer:
            answer["totals"] = {name: outputs[f"total:{name}"] for name in answer["totals"]}
        super().__init__(answer, result._kind)
        self._give({name: outputs.get(name, column) for name, column in result._given.items()})

    def _numbers(self, numbers: list[Any]) -> Any:
        return sys.modules["torch"].stack(numbers)

    def _side_by_side(self, names: list[str]) -> Any:
        return sys.modules["torch"].stack([self._given[name] for name in names], 1)


def differentiable_sum(run: Runner, keywords: Keywords) -> Result:
    if keywords.get("reduce") not in (None, "sum") and (keywords.get("forces") or keywords.get("grad")):
        raise Error('autograd takes `forces` and `grad` only with reduce="sum"; use torch.autograd.grad for those')
    keywords = _snapshot(keywords)
    times: Any = keywords.get("times")
    width = times.shape[1] if getattr(times, "ndim", 1) == 2 and not hasattr(times, "columns") else 1
    if width <= MOST_SPELLED_WEIGHTS or any(keywords.get(name) for name in ("forces", "grad", "virial")):
        return _Differentiable(*_apply_sum(run, keywords))

    answer: dict[str, Any] = {"columns": {}, "totals": {}, "n_outputs": width, "n_totals": width}
    outputs: dict[str, Any] = {}
    for first in range(0, width, MOST_SPELLED_WEIGHTS):
        result, own = _apply_sum(run, {**keywords, "times": times[:, first : first + MOST_SPELLED_WEIGHTS]})
        for number, name in enumerate(result._answer["totals"], first + 1):
            outputs |= {f"{kind}value_{number}": own[kind + name] for kind in ("", "total:") if kind + name in own}
            for part in ("columns", "totals"):
                if name in result._answer[part]:
                    answer[part][f"value_{number}"] = result._answer[part][name]
    return _Differentiable(Result(result._answer | answer, result._kind), outputs)


def _apply_sum(run: Runner, keywords: Keywords) -> tuple[Result, dict[str, Any]]:
    slots, tensors = _tracked(keywords)
    return _apply(_Sum(run, keywords, slots), tensors)


def differentiable_eval(run: Runner, keywords: Keywords) -> Result:
    """The table becomes a dict of single columns, under the library's names for them, which weights can join."""
    if is_path(keywords["table"]):
        raise Error("no gradient flows through `eval` of a file; read the table first, or pass tensor.detach()")
    slots, tensors = _tracked(keywords)
    given = _Eval(run, _snapshot(keywords), slots)
    first = given(tensors)
    header = first._answer["header"]
    if keywords["table"] is None:
        table = {name: first[name] for name in header if name in first}
    else:
        with sys.modules["torch"].no_grad():
            table = dict(zip(header, Table(given.keywords["table"], "the table").single_columns(), strict=True))
    for slot, tensor in zip(slots, tensors, strict=True):
        for k, number in enumerate(() if slot.is_shared else slot.variables):
            table[header[int(number[1:]) - 1]] = tensor if tensor.ndim == 1 else tensor[:, k]
    named = {**given.keywords, "table": table, "grid": None, "columns": None, "kind of arrays": first._kind}
    slots, tensors = _tracked(named)
    slots = tuple(replace(slot, variables=(slot.key,)) for slot in slots)
    return _Differentiable(first, _apply(_Eval(run, named, slots), tensors)[1])
