"""Fit the `bilstm` kind: word2vec first, then the network on its vectors."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from enhancer_ray.dna import Codes, kmers
from enhancer_ray.errors import DataError
from enhancer_ray.io.model_file import Arrays
from enhancer_ray.models.bilstm import BiLstm
from enhancer_ray.settings.bilstm import BiLstmRecipe, Word2Vec
from enhancer_ray.training.cache import cached
from enhancer_ray.training.examples import Examples, Learnt
from enhancer_ray.training.loop import learn_network
from enhancer_ray.training.worker import Worker

_NEGATIVE_SAMPLES = 5


def learn_bilstm(
    recipe: BiLstmRecipe, examples: Examples, worker: Worker, seed: int, task: str
) -> Learnt:
    """Word2vec reads only the rows that the network trains on."""
    codes = examples.codes[~examples.inner_folds()[0]]
    key = ["word2vec", recipe.k, recipe.word2vec, seed, codes]

    def compute() -> Arrays:
        return {"vectors": embed(codes, recipe.k, recipe.word2vec, seed)}

    vectors = torch.tensor(cached(worker, key, compute)["vectors"], device=worker.device)
    # Machines may round differently, so every worker takes the first one's vectors.
    vectors = worker.reduce(vectors * (worker.rank == 0)).cpu()
    return learn_network(lambda: BiLstm(recipe, vectors), recipe, examples, worker, seed, task)


def embed(codes: Codes, k: int, settings: Word2Vec, seed: int) -> NDArray[np.float32]:
    """Shape (4**k, dimensions): each k-mer's vector, or zeros if it is too rare to have one.

    The vectors are centred and scaled as a whole, so that one learning rate suits all settings.
    """
    import gensim

    is_sampled = settings.loss == "negative-sampling"
    model = gensim.models.Word2Vec(
        vector_size=settings.dimensions,
        window=settings.window,
        min_count=settings.min_count,
        sg=settings.method == "skip-gram",
        hs=not is_sampled,
        negative=_NEGATIVE_SAMPLES * is_sampled,
        seed=seed,
        workers=1,  # Threads would race, and the seed would no longer decide the result.
    )
    sentences = _Sentences(codes, k)
    model.build_vocab(sentences)
    if len(model.wv) < 2:
        raise DataError(
            f"bilstm: fewer than two {k}-mers occur {settings.min_count} times in the training "
            "rows; lower k or word2vec.min_count"
        )
    model.train(sentences, total_examples=len(codes), epochs=settings.epochs)
    centred = model.wv.vectors - model.wv.vectors.mean(axis=0)
    table = np.zeros((4**k, settings.dimensions), np.float32)
    table[list(map(int, model.wv.index_to_key))] = centred / centred.std()
    return table


class _Sentences:
    """Each row's known k-mers as words, made anew on each pass so that they take no memory."""

    def __init__(self, codes: Codes, k: int) -> None:
        self.numbers = kmers(codes, k)
        self.words = np.arange(4**k).astype(str).astype(object)

    def __iter__(self) -> Iterator[list[str]]:
        return (self.words[row[row < len(self.words)]].tolist() for row in self.numbers)
