"""Renders the test heads, from an avatar that no weight has seen: `python make_turns.py VALID_FOLDER`."""

import sys
from pathlib import Path

import cv2
import numpy as np

from gazesdk_export.data.head_sprites import avatar_files
from gazesdk_export.render.avatar import load_avatar
from gazesdk_export.render.avatar_sprites import dressed, shot
from gazesdk_export.render.pose import rotation

AVATAR, OUTFIT_SEED = 11, 1
# Each name's yaw, pitch, and the seed that places the hands and the lamps.
SHOTS = {f"yaw_{yaw}": (yaw, 0, 36) for yaw in range(0, 181, 30)}
SHOTS |= {f"down_{pitch}": (0, -pitch, 36) for pitch in (35, 70)}
SHOTS |= {
    f"hand_{place}": (0, 0, seed) for place, seed in {"ear": 33, "mouth": 15, "eyes": 38, "low": 58}.items()
}

avatar = load_avatar(avatar_files(Path(sys.argv[1]), held_out=True)[AVATAR])
outfit = dressed(avatar, np.random.default_rng(OUTFIT_SEED))
for name, (yaw, pitch, seed) in SHOTS.items():
    turn, seen = rotation(min(yaw, 60), pitch), rotation(yaw, pitch)
    sprite = shot(avatar, outfit, turn, seen, 352, np.random.default_rng(seed)).image
    picture = sprite[..., :3] + (1 - sprite[..., 3:] / 255) * [150, 140, 130]
    cv2.imwrite(str(Path(__file__).with_name("turns") / f"{name}.jpg"), picture.clip(0, 255).astype(np.uint8))
