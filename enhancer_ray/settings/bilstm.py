"""Settings of the `bilstm` kind."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from enhancer_ray.settings.base import Settings, Share
from enhancer_ray.settings.recipe import NeuralRecipe

_CPU: dict[str, Any] = {"width": 16, "projection": 16, "learning_rate": 4e-3}
_GPU: dict[str, Any] = {"width": 64, "projection": 0, "learning_rate": 2e-3}


class Word2Vec(Settings):
    """The defaults are the paper's best; where it is silent, they are gensim's."""

    dimensions: PositiveInt = 200
    method: Literal["cbow", "skip-gram"] = "cbow"
    loss: Literal["hierarchical-softmax", "negative-sampling"] = "hierarchical-softmax"
    min_count: PositiveInt = 5
    """A rarer k-mer gets no vector."""
    window: int = Field(5, ge=1, le=1000)
    """A k-mer's context is up to this many others on each side."""
    epochs: PositiveInt = 5


class BiLstmRecipe(NeuralRecipe):
    """An LSTM over word2vec vectors of overlapping k-mers. The defaults are the `cpu` preset."""

    kind: Literal["bilstm"] = "bilstm"
    k: int = Field(3, ge=1, le=8)
    word2vec: Word2Vec = Word2Vec()
    network: Literal["lstm", "bilstm", "attention"] = "attention"
    """`bilstm` adds a second direction to the first; `attention` also weighs the positions."""
    width: PositiveInt = _CPU["width"]
    """The hidden size."""
    projection: NonNegativeInt = _CPU["projection"]
    """A learnt map shrinks the vectors to this size, which saves most of the LSTM's work; 0 feeds
    them in whole."""
    dropout: Share = 0.1
    learning_rate: PositiveFloat = _CPU["learning_rate"]

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"cpu": _CPU, "gpu": _GPU}
