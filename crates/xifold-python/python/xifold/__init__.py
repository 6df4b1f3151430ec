"""Learning from sequences, trees and graphs, as scikit-learn estimators.

>>> import xifold
>>> words = ["singing", "ringing", "going", "walked", "talked", "asked"]
>>> model = xifold.SVC().fit(words, ["present"] * 3 + ["past"] * 3)
>>> model.predict(["baked"]).tolist()
['past']
"""

from . import kernels
from ._autoencoder import Autoencoder, Reconstruction, Statistics
from ._config import config_context, get_config, set_config
from ._convert import as_items, concatenate, graphs, molecules, series, tokens, trees
from ._explanation import Explanation
from ._explore import KernelKMeans, KernelPCA
from ._hmm import HMM, BottomUpHMM, TopDownHMM
from ._items import Graph, Items
from ._load import Dataset, load, load_model
from ._matrices import FeatureTransformer, GramTransformer, features, gram, neighbors
from ._predictors import SVC, SVR, KernelRidge, OneClassSVM
from ._xifold import VERSION
from .kernels import Kernel

__version__ = VERSION

__all__ = [
    "HMM",
    "SVC",
    "SVR",
    "Autoencoder",
    "BottomUpHMM",
    "Dataset",
    "Explanation",
    "FeatureTransformer",
    "GramTransformer",
    "Graph",
    "Items",
    "Kernel",
    "KernelKMeans",
    "KernelPCA",
    "KernelRidge",
    "OneClassSVM",
    "Reconstruction",
    "Statistics",
    "TopDownHMM",
    "as_items",
    "concatenate",
    "config_context",
    "features",
    "get_config",
    "gram",
    "graphs",
    "kernels",
    "load",
    "load_model",
    "molecules",
    "neighbors",
    "series",
    "set_config",
    "tokens",
    "trees",
]
