import sys

import psutil
import pytest
import torch
import transformers

from mmreview.checks.token_tables import keep_tables_on_disk
from tests.conftest import TINY

pytestmark = pytest.mark.slow


@pytest.mark.skipif(sys.platform != "linux", reason="tables are released only on Linux")
def test_a_table_leaves_the_memory_and_keeps_its_values(tmp_path):
    built = transformers.BertModel(transformers.BertConfig(vocab_size=1_000_000, **TINY))
    built.save_pretrained(tmp_path)
    expected = built.get_input_embeddings().weight.detach().clone()
    loaded, every_row = transformers.AutoModel.from_pretrained(tmp_path), torch.arange(1_000_000)
    for model in (built, loaded):
        keep_tables_on_disk(model)
        for _ in range(2):
            assert torch.equal(model.get_input_embeddings()(every_row), expected)
    resident = [part.rss for part in psutil.Process().memory_maps() if part.path.startswith(str(tmp_path))]
    assert resident and sum(resident) < expected.nbytes / 10
