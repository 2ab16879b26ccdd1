"""Single-cell RNA counts as AnnData stores them: sparse cells by genes, with annotations.

python cells.py FOLDER writes the file.
"""

import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData
from sklearn.metrics import adjusted_rand_score

CELLS, GENES, MARKERS = 3000, 5000, 60
TYPES = ["B cell", "monocyte", "NK cell", "platelet", "T cell"]


def experiment():
    """The counts, and which genes mark a type of cell."""
    rng = np.random.default_rng(0)
    level = np.exp(rng.normal(-3, 1.4, GENES))
    markers = rng.choice(
        np.flatnonzero(level[20:] > 0.05) + 20, (len(TYPES), MARKERS), replace=False
    )
    profiles = np.tile(level, (len(TYPES), 1))
    np.put_along_axis(profiles, markers, 8 * level[markers], axis=1)
    kind = rng.integers(len(TYPES), size=CELLS)
    depth = np.exp(rng.normal(0, 0.3, CELLS))
    depth[rng.random(CELLS) < 0.05] *= 0.05  # droplets that held no whole cell
    counts = scipy.sparse.csr_matrix(rng.poisson(depth[:, None] * profiles[kind]), dtype="f4")
    obs = pd.DataFrame(
        {"cell_type": pd.Categorical.from_codes(kind, TYPES), "n_genes": counts.getnnz(axis=1)},
        index=[f"cell{i}-1" for i in range(CELLS)],
    )
    names = [f"MT-{j}" if j < 20 else f"GENE{j}" for j in range(GENES)]
    var = pd.DataFrame({"mt": np.arange(GENES) < 20}, index=names)
    return AnnData(counts, obs=obs, var=var), markers.ravel()


def write(folder):
    experiment()[0].write_h5ad(folder / "blood.h5ad")


def check(folder):
    data, markers = experiment()
    with h5py.File(folder / "types.h5") as result:
        cluster = result["rows/cluster"][:]
        whole = (data.obs.n_genes >= 200).to_numpy()
        assert ((cluster >= 0) == whole).all()
        assert adjusted_rand_score(data.obs.cell_type[whole], cluster[whole]) > 0.95
    with h5py.File(folder / "genes.h5") as result:
        genes = result["model/features"].asstr()[:][result["model/kept"][:] == 1]
        assert data.var.index[markers].isin(genes).mean() > 0.9
    assert "monocyte" in (folder / "types.html").read_text()


if __name__ == "__main__":
    write(Path(sys.argv[1]))
