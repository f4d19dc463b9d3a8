"""Train the sentence classifiers: python training/train.py (needs `pip install '.[train]'`).

Each is a logistic regression, fitted to the model-written sentences beside this file. Those in
held_out/ are never trained on: compare.py scores on them.
"""

import hashlib
from pathlib import Path

import numpy as np

from rotscope_analyzers.extractors import classifier
from rotscope_analyzers.language.normalize import normalize

FOLDER = Path(__file__).parent
WEIGHTS = Path(classifier.__file__).with_name("weights")
SPEAKERS = ("agent", "user", "tool")
SEED = 0


def labelled(*paths):
    """The labels, and the normalized sentences."""
    rows = [line.split("\t") for path in paths for line in path.read_text("utf-8").splitlines()]
    return [label for label, _ in rows], [normalize(text) for _, text in rows]


def training_set(speaker):
    return labelled(*sorted(FOLDER.glob(f"{speaker}.*.tsv")))


def digest(speaker):
    """Changes with the sentences, their labels and their features, so a test sees stale weights."""
    labels, texts = training_set(speaker)
    buckets = classifier.features(texts)[1].astype("<i8")
    return hashlib.sha256(" ".join(labels).encode() + buckets.tobytes()).hexdigest()


def fit(labels, texts):
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import LogisticRegression

    owners, buckets = classifier.features(texts)
    sizes = 1 / np.sqrt(np.bincount(owners))[owners]
    matrix = csr_matrix((sizes, (owners, buckets)), (len(texts), classifier.BUCKETS))
    return LogisticRegression(C=100, max_iter=500, random_state=SEED).fit(matrix, labels)


if __name__ == "__main__":
    for speaker in SPEAKERS:
        model = fit(*training_set(speaker))
        scale = np.abs(model.coef_).max() / 127
        np.savez_compressed(
            WEIGHTS / f"{speaker}.npz",
            labels=model.classes_,
            weights=np.round(model.coef_.T / scale).astype(np.int8),
            scale=np.float32(scale),
            bias=model.intercept_.astype(np.float32),
            digest=digest(speaker),
        )
