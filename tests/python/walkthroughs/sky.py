"""A photometric survey: tiles as FITS binary tables, and the redshifts of a few objects as CSV.

python sky.py FOLDER writes the files.
"""

import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

TILES, ROWS = 4, 10_000
WAVELENGTHS = {"u": 355, "g": 475, "r": 622, "i": 763, "z": 905}


def catalogue():
    """The objects, and their true redshifts."""
    rng = np.random.default_rng(0)
    n = TILES * ROWS
    redshift = rng.uniform(0.02, 1.0, n)
    table = {
        "objid": 1_237_645_000_000_000_000 + 7 * np.arange(n),
        "ra": rng.uniform(0, 360, n),
        "dec": rng.uniform(-10, 60, n),
        "flags": rng.choice(np.array([0, 1, 2, 4, 5], "i4"), n, p=[0.6, 0.2, 0.1, 0.06, 0.04]),
    }
    # A galaxy is faint on the blue side of 400 nm, and its redshift moves that through the bands.
    brightness = rng.normal(20, 1.5, n) + redshift
    noise = np.where(table["flags"] & 4, 0.6, 0.03)
    for band, wavelength in WAVELENGTHS.items():
        dimming = 1.2 / (1 + np.exp((wavelength - 400 * (1 + redshift)) / 60))
        table[f"mag_{band}"] = (brightness + dimming + rng.normal(0, noise)).astype("f4")
    table["mag_u"][rng.random(n) < 0.03] = -9999  # not detected
    return pd.DataFrame(table), redshift


def write_fits(path, table):
    def header(cards):
        def card(key, value):
            shown = (
                f"'{value:<8}'"
                if isinstance(value, str)
                else f"{'T' if value is True else value:>20}"
            )
            return f"{key:<8}= {shown}".ljust(80)

        text = "".join(card(*entry) for entry in cards.items()) + "END"
        return (text + " " * (-len(text) % 2880)).encode()

    rows = table.to_records(index=False)
    rows = rows.astype(rows.dtype.newbyteorder(">"))
    cards = {"XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2, "NAXIS1": rows.itemsize}
    cards |= {"NAXIS2": len(rows), "PCOUNT": 0, "GCOUNT": 1, "TFIELDS": table.shape[1]}
    forms = {"int64": "K", "int32": "J", "float64": "D", "float32": "E"}
    for number, (name, column) in enumerate(table.items(), 1):
        cards |= {f"TTYPE{number}": name, f"TFORM{number}": forms[column.dtype.name]}
    primary = header({"SIMPLE": True, "BITPIX": 8, "NAXIS": 0, "EXTEND": True})
    path.write_bytes(primary + header(cards) + rows.tobytes() + bytes(-rows.nbytes % 2880))


def write(folder):
    table, redshift = catalogue()
    for tile in range(TILES):
        write_fits(folder / f"tile-{tile}.fits", table[tile * ROWS : (tile + 1) * ROWS])
    spectra = pd.DataFrame({"objid": table.objid, "redshift": redshift})
    spectra.sample(frac=0.2, random_state=0).to_csv(folder / "spectra.csv", index=False)


def check(folder):
    table, redshift = catalogue()
    clean = (table["flags"] & 4 == 0).to_numpy()
    predicted = pd.read_csv(folder / "redshifts.csv")
    assert predicted.objid.tolist() == table.objid.tolist()
    assert predicted.prediction.notna().tolist() == clean.tolist()
    assert np.sqrt(np.mean((predicted.prediction - redshift)[clean] ** 2)) < 0.04
    with h5py.File(folder / "photoz.h5") as result:
        labelled = table.objid.isin(pd.read_csv(folder / "spectra.csv").objid)
        assert result["metrics/scored_rows"][()] == (labelled & clean).sum()
    assert "<svg" in (folder / "photoz.html").read_text()


if __name__ == "__main__":
    write(Path(sys.argv[1]))
