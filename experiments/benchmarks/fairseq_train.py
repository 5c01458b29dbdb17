"""`fairseq-train`, made to sort its pairs as revdarts does, so that both cut batches of the same shapes."""

import numpy as np
from fairseq.data import LanguagePairDataset
from fairseq_cli.train import cli_main
from numpy.typing import NDArray


def sorted_like_revdarts(pairs: LanguagePairDataset) -> NDArray[np.intp]:
    source, target = pairs.src_sizes.astype(int), pairs.tgt_sizes.astype(int)
    return np.lexsort((target - source, np.maximum(source, target)))


if __name__ == "__main__":
    LanguagePairDataset.ordered_indices = sorted_like_revdarts
    cli_main()
