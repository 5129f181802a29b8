"""Slow, obvious float64 haversine versions of the kernels. They share no code with semtype."""

from collections import defaultdict

import numpy as np

RADIUS_KM = 6371.0088


def haversine_km(lat1, lon1, lat2, lon2):
    lat1, lon1, lat2, lon2 = map(np.radians, (lat1, lon1, lat2, lon2))
    h = (
        np.sin((lat2 - lat1) / 2) ** 2
        + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    )
    return 2 * RADIUS_KM * np.arcsin(np.sqrt(np.minimum(h, 1)))


def mean_places(weights, lat, lon):
    lat, lon = np.radians(lat), np.radians(lon)
    x, y = weights @ (np.cos(lat) * np.cos(lon)), weights @ (np.cos(lat) * np.sin(lon))
    return np.degrees(np.arctan2(weights @ np.sin(lat), np.hypot(x, y))), np.degrees(
        np.arctan2(y, x)
    )


def meanshift(lat, lon, bandwidth_km=2.5):
    """The modes' (lat, lon), and the mode of each point."""

    def kernel(at_lat, at_lon):
        km = haversine_km(at_lat[:, None], at_lon[:, None], lat, lon)
        return np.exp(-(km**2) / (2 * bandwidth_km**2)) * (km <= 2 * bandwidth_km)

    end_lat, end_lon, moving = lat.copy(), lon.copy(), np.arange(len(lat))
    for _ in range(300):
        new = mean_places(kernel(end_lat[moving], end_lon[moving]), lat, lon)
        step_km = haversine_km(end_lat[moving], end_lon[moving], *new)
        end_lat[moving], end_lon[moving] = new
        moving = moving[step_km >= 1e-6]
    modes, labels = [], np.empty(len(lat), int)
    for end in np.lexsort((end_lon, end_lat, -kernel(end_lat, end_lon).sum(axis=1).round(6))):
        km = haversine_km(end_lat[end], end_lon[end], end_lat[modes], end_lon[modes])
        if not modes or km.min() > bandwidth_km:
            labels[end] = len(modes)
            modes.append(end)
        else:
            labels[end] = km.argmin()
    return end_lat[modes], end_lon[modes], labels


def nearest_documents(lat, lon, tags, at_lat, at_lon, k=None, sigma_km=None):
    """Equation 7 or 8 for one point, as {tag: value} with unit length."""
    km = haversine_km(at_lat, at_lon, lat, lon)
    sums = defaultdict(float)
    for photo in np.argsort(km)[:k] if k else np.flatnonzero(km <= 2 * sigma_km):
        for tag in set(tags[photo]):
            sums[tag] += 1 / (1 + km[photo]) if k else np.exp(-(km[photo] ** 2) / (2 * sigma_km**2))
    length = np.linalg.norm(list(sums.values()))
    return {tag: value / length for tag, value in sums.items()}


def nearby_labels(events, known, labels, own, k=None, sigma_km=None):
    """Equation 5 or 6, before scaling."""
    owner = np.repeat(np.arange(len(labels)), np.diff(known.offsets))
    sums = np.zeros((len(own), labels.shape[1]))
    for event, itself in enumerate(own):
        others = np.flatnonzero(owner != itself)
        for at in range(events.offsets[event], events.offsets[event + 1]) if len(others) else ():
            km = haversine_km(events.lat[at], events.lon[at], known.lat[others], known.lon[others])
            if k:
                kth = np.sort(km)[:k][-1]
                nearer, tied = km < kth - 1e-6, abs(km - kth) <= 1e-6
                weights = (nearer + tied * min((k - nearer.sum()) / tied.sum(), 1)) / (1 + km)
            else:
                weights = np.exp(-(km**2) / (2 * sigma_km**2)) * (km <= 2 * sigma_km)
            sums[event] += (
                events.weight[at] * (weights * known.weight[others]) @ labels[owner[others]]
            )
    return sums


CENTRES = [(51.05, 13.74), (90, 0), (-90, 0), (0, 180), (-33.9, -179.999), (0, 0)]


def lumpy_places(random, count, centre, spread_km, piles=0.3):
    """Points in a few clumps of very different sizes around `centre`, some of them repeated."""
    lat, lon = np.radians(centre)
    middle = np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    clump = random.integers(4, size=count)
    offsets = (
        random.normal(size=(4, 3))[clump] + random.normal(size=(count, 3)) / 3.0 ** clump[:, None]
    )
    x, y, z = (middle + offsets * spread_km / RADIUS_KM).T
    rows = np.where(
        random.random(count) < piles, random.integers(min(count, 3), size=count), np.arange(count)
    )
    return np.degrees(np.arctan2(z, np.hypot(x, y)))[rows], np.degrees(np.arctan2(y, x))[rows]
