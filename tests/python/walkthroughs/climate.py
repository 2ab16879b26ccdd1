"""Daily geopotential heights in a reanalysis' layout, with four weather regimes planted in them."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray

Floats = NDArray[np.float64]

YEARS = range(2001, 2005)
LEVELS = np.array([850, 500], dtype="f4")
LAT = np.arange(90, -91, -5, dtype="f4")
LON = np.arange(0, 360, 5, dtype="f4")
SCALE, OFFSET = 0.25, 4000.0
DAYS = pd.date_range(f"{YEARS[0]}-01-01", f"{YEARS[-1]}-12-31")


def high(lat: float, lon: float) -> Floats:
    east = (LON - lon + 180) % 360 - 180
    return np.exp(-(((LAT[:, None] - lat) / 13) ** 2) - (east / 30) ** 2).astype(float)


def regime_patterns() -> Floats:
    """The two phases of the North Atlantic Oscillation, Scandinavian blocking, Atlantic ridge."""
    return 130 * np.array(
        [
            high(40, -20) - high(65, -30),
            1.3 * high(66, -50) - high(42, -20),
            1.3 * high(60, 10) - 0.5 * high(60, -55),
            1.3 * high(52, -30) - 0.7 * high(62, 15),
        ]
    )


def regime_of_each_day() -> NDArray[np.int64]:
    rng = np.random.default_rng(0)
    return np.repeat(rng.integers(4, size=len(DAYS)), rng.integers(3, 12, len(DAYS)))[: len(DAYS)]


def write(folder: Path) -> None:
    rng = np.random.default_rng(1)
    winter = np.cos(2 * np.pi * (DAYS.dayofyear.to_numpy() - 15) / 365.25)[:, None, None]
    sine = np.sin(np.radians(LAT))[:, None]
    eddies = np.array([high(lat, lon) for lat in range(-70, 71, 20) for lon in range(0, 360, 30)])
    heights = 5850 - 700 * sine**2 - 60 * winter * sine + regime_patterns()[regime_of_each_day()]
    heights += np.tensordot(rng.normal(0, 22, (len(DAYS), len(eddies))), eddies, 1)
    packed = np.rint((np.stack([0.26 * heights, heights], 1) - OFFSET) / SCALE).astype("i2")
    for year in YEARS:
        own = DAYS.year == year
        hours = (DAYS[own] - pd.Timestamp("1800-01-01")) / pd.Timedelta(hours=1)
        axes = {
            "time": (hours.to_numpy(), "hours since 1800-01-01 00:00:0.0", "Time"),
            "level": (LEVELS, "millibar", "Level"),
            "lat": (LAT, "degrees_north", "Latitude"),
            "lon": (LON, "degrees_east", "Longitude"),
        }
        with h5py.File(folder / f"hgt.{year}.nc", "w", track_order=True) as file:
            chunk = (1, 1, len(LAT), len(LON))
            hgt = file.create_dataset("hgt", data=packed[own], chunks=chunk, compression=1)
            hgt.attrs.update(units="m", long_name="Geopotential height")
            hgt.attrs.update(scale_factor=np.float32(SCALE), add_offset=np.float32(OFFSET))
            hgt.attrs["missing_value"] = np.int16(32766)
            for axis, (name, (values, units, long_name)) in enumerate(axes.items()):
                file[name] = values
                file[name].attrs.update(units=units, long_name=long_name)
                file[name].make_scale(name)
                hgt.dims[axis].attach_scale(file[name])


def check(folder: Path) -> None:
    north, atlantic = (LAT >= 20) & (LAT <= 80), (LON >= 270) | (LON <= 30)
    is_winter = DAYS.month.isin([12, 1, 2])
    years = []
    for year in YEARS:
        with h5py.File(folder / f"hgt.{year}.nc") as file:
            years.append(file["hgt"][:, 1] * SCALE + OFFSET)
    field = np.concatenate(years)[is_winter][:, north][:, :, atlantic]
    months = DAYS.month[is_winter]
    for month in (12, 1, 2):
        field[months == month] -= field[months == month].mean(0)
    weighted = field * np.sqrt(np.cos(np.radians(LAT[north], dtype=float)))[:, None]
    _, singular, eofs = np.linalg.svd(weighted.reshape(len(field), -1), full_matrices=False)

    with h5py.File(folder / "eofs.h5") as file:
        assert_allclose(file["model/variances"], singular[:4] ** 2 / (len(field) - 1), rtol=1e-4)
    with h5py.File(folder / "eofs.nc") as file:
        assert_array_equal(file["lat"], LAT[north])
        assert_array_equal(file["lon"], LON[atlantic])
        assert_allclose(abs(file["components"][0].ravel() @ eofs[0]), 1, rtol=1e-5)

    planted = regime_of_each_day()[is_winter]
    with h5py.File(folder / "regimes.h5") as file:
        clusters = file["rows/cluster"][:][is_winter]
    table = pd.crosstab(planted, clusters).to_numpy()
    assert table.max(1).sum() > 0.95 * len(planted)
    with h5py.File(folder / "regimes.nc") as file:
        for regime, cluster in enumerate(table.argmax(1)):
            composite = field[planted == regime].mean(0)
            assert_allclose(file["centers"][cluster, 0], composite, atol=10)

    for page, title in (("eofs", "pc0 ("), ("regimes", "cluster 3 (")):
        text = (folder / f"{page}.html").read_text()
        assert title in text
        assert "60°W" in text


if __name__ == "__main__":
    write(Path(sys.argv[1]))
