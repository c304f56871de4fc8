from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees

def add_few_trees(trees: Trees, matrix: Matrix, scores: Floats, threads: int) -> bool: ...
