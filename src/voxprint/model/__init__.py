"""Models, voiceprints, decisions, sessions and their file formats."""

from voxprint.model.decisions import Candidate, Decision, Identification
from voxprint.model.index import Index
from voxprint.model.model import Model, load
from voxprint.model.population import POPULATION_SIZE, Population
from voxprint.model.scoring import Test
from voxprint.model.session import Progress, Session
from voxprint.model.voiceprint import Voiceprint

__all__ = [
    "POPULATION_SIZE",
    "Candidate",
    "Decision",
    "Identification",
    "Index",
    "Model",
    "Population",
    "Progress",
    "Session",
    "Test",
    "Voiceprint",
    "load",
]
