"""Maximal sequential patterns: DIMASP-C counts documents and DIMASP-D counts occurrences."""

from motifd.kernels.msp.runs import RunChanges, Runs
from motifd.kernels.msp.scanning import scan
from motifd.kernels.msp.structure import PairStructure, mine

__all__ = ["PairStructure", "RunChanges", "Runs", "mine", "scan"]
