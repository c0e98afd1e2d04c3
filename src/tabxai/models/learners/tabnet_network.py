"""A trained TabNet (Arik and Pfister) in NumPy: it needs no torch, and threads can share it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tabxai.core.arrays import Array


@dataclass(frozen=True, eq=False)
class _Affine:
    """A linear layer with the batch normalisation after it folded in."""

    weights: Array  # outputs × inputs
    bias: Array

    @classmethod
    def of(cls, layer: Any) -> "_Affine":
        scale, shift = _normalisation(layer.bn.bn)
        return cls(_array(layer.fc.weight) * scale, shift)

    def __call__(self, values: Array) -> Array:
        result = self.weights @ values
        result += self.bias
        return result


@dataclass(frozen=True, eq=False)
class Network:
    """The forward pass. Inside it a column is a row of the table, so that every slice is contiguous."""

    scale: Array
    shift: Array
    transformers: tuple[tuple[_Affine, ...], ...]  # one more than there are steps
    attention: tuple[_Affine, ...]
    group: Array  # per input, the feature that it is attended to as
    share: Array  # per input, its share of that feature's mask
    relaxation: float
    head: _Affine

    @classmethod
    def of(cls, network: Any, centre: float = 0.0, scale: float = 1.0) -> "Network":
        """Copy a torch network without embeddings. A regression was trained on (y − centre) / scale."""
        encoder = network.tabnet.encoder
        groups = _array(encoder.group_attention_matrix)
        return cls(
            *_normalisation(encoder.initial_bn),
            transformers=tuple(
                tuple(_Affine.of(layer) for layer in (*block.shared.glu_layers, *block.specifics.glu_layers))
                for block in (encoder.initial_splitter, *encoder.feat_transformers)
            ),
            attention=tuple(_Affine.of(block) for block in encoder.att_transformers),
            group=groups.argmax(axis=0),
            share=groups.max(axis=0)[:, None],
            relaxation=encoder.gamma,
            head=_Affine(_array(network.tabnet.final_mapping.weight) * scale, np.array(centre)),
        )

    def predict(self, table: Array) -> Array:
        return self._forward(table, explain=False).T

    def predict_proba(self, table: Array) -> Array:
        scores = self._forward(table, explain=False)
        weights = np.exp(scores - scores.max(axis=0))
        return (weights / weights.sum(axis=0)).T

    def explain(self, table: Array, *, normalize: bool = False) -> tuple[Array, None]:
        """The masks of all steps, each weighted by its step's output; called like the package's method."""
        masks = self._forward(table, explain=True).T
        return masks / masks.sum(axis=1, keepdims=True) if normalize else masks, None

    def _forward(self, table: Array, *, explain: bool) -> Array:
        values = np.ascontiguousarray(table.T) * self.scale + self.shift
        width = self.head.weights.shape[1]
        hidden = _transform(self.transformers[0], values)
        prior: Any = 1.0
        total: Any = 0.0
        for attend, layers in zip(self.attention, self.transformers[1:], strict=True):
            mask = _sparsemax(attend(hidden[width:]) * prior)
            prior = prior * (self.relaxation - mask)
            if len(mask) != len(values):
                mask = mask[self.group] * self.share
            hidden = _transform(layers, mask * values)
            decision = np.maximum(hidden[:width], 0)
            total = total + (mask * decision.sum(axis=0) if explain else decision)
        return total if explain else self.head(total)


def _transform(layers: tuple[_Affine, ...], values: Array) -> Array:
    """Gated linear units; each after the first adds to its input."""
    for depth, layer in enumerate(layers):
        both = layer(values)
        signal, gate = both[: len(both) // 2], both[len(both) // 2 :]
        np.negative(gate, out=gate)
        np.exp(np.minimum(gate, 700, out=gate), out=gate)
        gate += 1
        signal /= gate
        if depth:
            signal += values
            signal *= np.sqrt(0.5)
        values = signal
    return values


def _sparsemax(scores: Array) -> Array:
    """Each column's nearest point on the simplex: its cut is the largest (sum of the top k − 1) / k."""
    scores -= scores.max(axis=0)
    falling = np.sort(scores.T.copy(), axis=1)[:, ::-1]
    cut = ((np.cumsum(falling, axis=1) - 1) / np.arange(1, len(scores) + 1)).max(axis=1)
    return np.maximum(scores - cut, 0)


def _normalisation(layer: Any) -> tuple[Array, Array]:
    scale = _array(layer.weight) / np.sqrt(_array(layer.running_var) + layer.eps)
    return scale[:, None], (_array(layer.bias) - _array(layer.running_mean) * scale)[:, None]


def _array(tensor: Any) -> Array:
    return tensor.detach().numpy().astype(np.float64)
