import pytest
import tiny


@pytest.fixture
def bilstm(pretrained):
    return tiny.bilstm(pretrained("vectors"))
