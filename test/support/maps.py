import cv2
import numpy as np

from beacon_localization.simulation.room import distances


def write_map(folder, walls, resolution=0.05):
    """As map_saver would: black walls, white floor, and grey for what was never seen."""
    low, high = walls.min(axis=(0, 1)) - 0.513, walls.max(axis=(0, 1)) + 0.5
    cells = np.stack(
        np.meshgrid(
            *(np.arange(a + resolution / 2, b, resolution) for a, b in zip(low, high, strict=True))
        ),
        axis=-1,
    )
    gaps = distances(cells.reshape(-1, 2), walls).min(axis=1).reshape(cells.shape[:2])
    image = np.where(gaps < 0.72 * resolution, 0, 205).astype(np.uint8)
    seed = ((0.4 * walls[0, 0] + 0.6 * walls[:4].mean(axis=(0, 1)) - low) / resolution).astype(int)
    cv2.floodFill(image, None, tuple(seed.tolist()), 254)
    cv2.imwrite(str(folder / "map.pgm"), image[::-1])
    (folder / "map.yaml").write_text(
        f"image: map.pgm\nmode: trinary\nresolution: {resolution}\n"
        f"origin: [{low[0]}, {low[1]}, 0]\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.25\n"
    )
    return folder / "map.yaml"
