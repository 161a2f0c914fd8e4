"""Tell DNA enhancers from other sequence, then strong from weak.

>>> import enhancer_ray as er
>>> er.load("liu").predict(["ACGT" * 50]).columns.tolist()
['id', 'length', 'p_enhancer', 'p_strong', 'label', 'status']
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from enhancer_ray.errors import DataError, EnhancerRayError, TrainingError, UsageError
from enhancer_ray.version import __version__

# Each name is imported on first use, so that predicting never waits for Ray or torch.
_HOMES = {
    "DACC": "features.transformer",
    "Dataset": "datasets.dataset",
    "EnhancerClassifier": "workflows.estimator",
    "MRMD": "features.mrmd",
    "Predictor": "predictor.predictor",
    "Run": "evaluation.run_folder",
    "Submission": "workflows.submit",
    "audit": "workflows.evaluate",
    "cross_validate": "workflows.search",
    "evaluate": "workflows.evaluate",
    "explain": "workflows.explain",
    "generate": "workflows.generate",
    "load": "predictor.load",
    "load_dataset": "datasets.load",
    "predict": "workflows.predict",
    "scan": "workflows.scan",
    "serving": "workflows.serve",
    "simulate": "datasets.simulate",
    "submit": "workflows.submit",
    "train": "workflows.train",
    "tune": "workflows.search",
    "variants": "workflows.variants",
}

if TYPE_CHECKING:
    from enhancer_ray.datasets.dataset import Dataset as Dataset
    from enhancer_ray.datasets.load import load_dataset as load_dataset
    from enhancer_ray.datasets.simulate import simulate as simulate
    from enhancer_ray.evaluation.run_folder import Run as Run
    from enhancer_ray.features.mrmd import MRMD as MRMD
    from enhancer_ray.features.transformer import DACC as DACC
    from enhancer_ray.predictor.load import load as load
    from enhancer_ray.predictor.predictor import Predictor as Predictor
    from enhancer_ray.workflows.estimator import EnhancerClassifier as EnhancerClassifier
    from enhancer_ray.workflows.evaluate import audit as audit
    from enhancer_ray.workflows.evaluate import evaluate as evaluate
    from enhancer_ray.workflows.explain import explain as explain
    from enhancer_ray.workflows.generate import generate as generate
    from enhancer_ray.workflows.predict import predict as predict
    from enhancer_ray.workflows.scan import scan as scan
    from enhancer_ray.workflows.search import cross_validate as cross_validate
    from enhancer_ray.workflows.search import tune as tune
    from enhancer_ray.workflows.serve import serving as serving
    from enhancer_ray.workflows.submit import Submission as Submission
    from enhancer_ray.workflows.submit import submit as submit
    from enhancer_ray.workflows.train import train as train
    from enhancer_ray.workflows.variants import variants as variants

__all__ = ["DataError", "EnhancerRayError", "TrainingError", "UsageError", "__version__"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
