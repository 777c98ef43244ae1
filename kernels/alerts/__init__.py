"""Finds the moments at which something in a stream is new, surges or falls silent."""

from motifd.kernels.alerts.cues import keys_of, pattern_id
from motifd.kernels.alerts.detector import Detector
from motifd.kernels.alerts.model import STANDARDS, Finding, Kind, Observations, Standard

__all__ = [
    "STANDARDS",
    "Detector",
    "Finding",
    "Kind",
    "Observations",
    "Standard",
    "keys_of",
    "pattern_id",
]
