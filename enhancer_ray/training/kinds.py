"""Which function fits which kind of model."""

from enhancer_ray.settings.average import AverageRecipe
from enhancer_ray.settings.bilstm import BiLstmRecipe
from enhancer_ray.settings.cnn import CnnRecipe
from enhancer_ray.settings.dacc import DaccForestRecipe
from enhancer_ray.settings.kmer import KmerRecipe
from enhancer_ray.settings.recipe import Recipe
from enhancer_ray.settings.transformer import TransformerRecipe
from enhancer_ray.training.examples import Examples, Learnt
from enhancer_ray.training.worker import Worker


def learn(recipe: Recipe, examples: Examples, worker: Worker, seed: int, task: str) -> Learnt:
    """Hand the examples to the recipe's kind, importing only what that kind needs."""
    match recipe:
        case KmerRecipe():
            from enhancer_ray.training.kmer import learn_kmer

            return learn_kmer(recipe, examples)
        case CnnRecipe():
            from enhancer_ray.training.cnn import learn_cnn

            return learn_cnn(recipe, examples, worker, seed, task)
        case TransformerRecipe():
            from enhancer_ray.models.transformer import Transformer
            from enhancer_ray.training.loop import learn_network

            return learn_network(
                lambda: Transformer(recipe, examples.window), recipe, examples, worker, seed, task
            )
        case DaccForestRecipe():
            from enhancer_ray.training.forest import learn_forest

            return learn_forest(recipe, examples, worker, seed, task)
        case BiLstmRecipe():
            from enhancer_ray.training.bilstm import learn_bilstm

            return learn_bilstm(recipe, examples, worker, seed, task)
        case AverageRecipe():
            from enhancer_ray.training.average import learn_average

            return learn_average(learn, recipe, examples, worker, seed, task)
    raise TypeError(recipe)
