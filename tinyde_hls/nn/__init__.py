"""Torch layers and networks for Tiny Deep Ensembles."""

from tinyde_hls.nn.norm import EnsembleNorm
from tinyde_hls.nn.wrapper import Ensemble, ensemble
from tinyde_hls.nn.zoo import mlp, tiny_cnn

__all__ = ["Ensemble", "EnsembleNorm", "ensemble", "mlp", "tiny_cnn"]
