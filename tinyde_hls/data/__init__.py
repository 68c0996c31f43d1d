"""Reads users' data files into checked arrays."""

from tinyde_hls.data.dataset import Dataset
from tinyde_hls.data.reading import Data, read_data, read_data_for
from tinyde_hls.data.shapes import fit_shape
from tinyde_hls.data.signature import Signature

__all__ = ["Data", "Dataset", "Signature", "fit_shape", "read_data", "read_data_for"]
