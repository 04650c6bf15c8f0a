import pytest
from scratch_memory import ScratchMemory

from matlore.settings import Settings


@pytest.fixture
def memory(home):
    """With no embedding model."""
    return ScratchMemory(home)


@pytest.fixture
def dense_memory(home, embedding_model):
    return ScratchMemory(home, embedding_model=Settings().embedding_model)
