"""The head networks' data, on a made-up avatar: a ball with a red nose."""

import json

import cv2
import meshoptimizer
import numpy as np
import pytest
import torch
from scipy.spatial import ConvexHull

from gazesdk import _core
from gazesdk.engines.loading import Loader
from gazesdk.face.detection import Detector, Window
from gazesdk.face.whole_head import HeadReader
from gazesdk_export.data.head_scenes import Source, Stage
from gazesdk_export.data.head_sprites import Sprites, avatar_files, rendered
from gazesdk_export.networks import head_net
from gazesdk_export.render.avatar import load_avatar
from gazesdk_export.render.avatar_sprites import HEAD_PIXELS, SIDE, Outfit, shot
from gazesdk_export.render.pose import rotation
from gazesdk_export.training.bundling import write_float
from gazesdk_export.training.head_losses import detector_losses, head_losses

ARM = {"Arm": 0.15, "ForeArm": 0.28, "Hand": 0.23, "HandMiddle1": 0.09, "HandMiddle2": 0.04}
RADIUS = 0.1  # metres


def write_avatar(path):
    nodes = [{"name": "Hips", "children": [1]}, {"name": "Neck", "translation": [0, 0.5, 0], "children": [2]}]
    nodes += [{"name": "Head", "translation": [0, 0.1, 0], "children": [3, 4]}]
    nodes += [
        {"name": f"{n}Eye", "translation": [x, 0, 0.9 * 0.06]} for n, x in (("Left", 0.03), ("Right", -0.03))
    ]
    for name, sign in (("Left", 1), ("Right", -1)):
        parent = nodes[0]
        for bone, length in ARM.items():
            parent["children"].append(len(nodes))
            nodes.append(
                parent := {
                    "name": name + bone,
                    "translation": [sign * length, 0.4 * (bone == "Arm"), 0],
                    "children": [],
                }
            )
    ball = np.random.default_rng(0).normal(size=(1500, 3))
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    triangles = ConvexHull(ball).simplices
    inward = np.linalg.det(ball[triangles]) < 0
    triangles[inward] = triangles[inward, ::-1]
    texture = np.full((384, 384, 3), 120, np.uint8)
    texture[-8:] = 0, 0, 255
    arrays = [
        np.float32(RADIUS * ball + [0, 0.6, 0]),
        np.float32(ball[:, [1, 2]] / 2 + 0.5),
        np.zeros((len(ball), 4), np.uint8),
        np.tile(np.float32([1, 0, 0, 0]), (len(ball), 1)),
        np.float32([[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, -0.6, 0, 1]]),
        np.uint32(triangles).reshape(-1, 1),
    ]
    binary = cv2.imencode(".webp", texture)[1].tobytes()
    views, accessors = [{"byteLength": len(binary)}], []
    for array in arrays:
        count, stride, is_index = len(array), array[0].nbytes, array.dtype == np.uint32
        encode = meshoptimizer.encode_index_buffer if is_index else meshoptimizer.encode_vertex_buffer
        packed = encode(array.ravel(), count, len(ball)) if is_index else encode(array, count, stride)
        place = {"byteOffset": len(binary), "byteLength": len(packed), "count": count, "byteStride": stride}
        views.append(
            {
                "extensions": {
                    "EXT_meshopt_compression": place | {"mode": "TRIANGLES" if is_index else "ATTRIBUTES"}
                }
            }
        )
        kind = {1: "SCALAR", 16: "MAT4"}.get(array.shape[1], f"VEC{array.shape[1]}")
        component = {"float32": 5126, "uint8": 5121, "uint32": 5125}[array.dtype.name]
        accessors.append(
            {"bufferView": len(views) - 1, "componentType": component, "type": kind, "count": count}
        )
        binary += packed
    attributes = {"POSITION": 0, "TEXCOORD_0": 1, "JOINTS_0": 2, "WEIGHTS_0": 3}
    index = {
        "nodes": [*nodes, {"name": "H_DDS_HighRes", "mesh": 0, "skin": 0}],
        "meshes": [{"primitives": [{"attributes": attributes, "indices": 5}]}],
        "skins": [{"joints": [2], "inverseBindMatrices": 4}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "textures": [{"extensions": {"EXT_texture_webp": {"source": 0}}}],
        "images": [{"bufferView": 0}],
        "bufferViews": views,
        "accessors": accessors,
    }
    text = json.dumps(index).encode()
    path.write_bytes(
        b"glTF" + bytes(8) + len(text).to_bytes(4, "little") + b"JSON" + text + bytes(8) + binary
    )
    return path


@pytest.fixture(scope="module")
def ball(tmp_path_factory):
    return write_avatar(tmp_path_factory.mktemp("avatars") / "Ball_1_Casual.glb")


def nose_from(image, x, y):
    """Toward the reddest part of a picture, with y up."""
    blue, green, red = np.moveaxis(np.float32(image[..., :3]), -1, 0)
    redness = (red - np.maximum(blue, green)) / (red + 10)  # whatever the light
    rows, columns = np.nonzero(redness >= 0.6 * redness.max())
    return np.array([columns.mean() + 0.5 - x, y - rows.mean() - 0.5])


def plain_sprite(ball, yaw, pitch):
    avatar = load_avatar(ball)
    uv = avatar.uv * len(avatar.texture) - 0.5
    outfit = Outfit(avatar.vertices, avatar.triangles, uv, avatar.shares, avatar.texture, None)
    return shot(
        avatar, outfit, rotation(20, 0), rotation(yaw, pitch), SIDE, np.random.default_rng(36)
    ), avatar


@pytest.mark.parametrize(("yaw", "pitch"), [(0, 0), (40, 0), (-30, 30), (0, -45)])
def test_a_sprite_faces_where_its_label_says(ball, yaw, pitch):
    sprite, avatar = plain_sprite(ball, yaw, pitch)
    radius = 1000 * RADIUS * HEAD_PIXELS / avatar.head_side
    assert (sprite.image[..., 3] / 255).sum() == pytest.approx(np.pi * radius**2, rel=0.08)
    np.testing.assert_allclose(
        nose_from(sprite.image, SIDE / 2, SIDE / 2) / radius, sprite.head[:2, 2], atol=0.15
    )


def test_labels_follow_a_sprite_through_every_turn_and_mirror(ball, tmp_path, monkeypatch):
    monkeypatch.setattr("gazesdk_export.data.head_scenes._filmed", lambda picture, rng: picture)
    monkeypatch.setattr(Stage, "_backdrop", lambda self, side, rng: np.zeros((side, side, 3), np.uint8))
    sprites = Sprites.stored(tmp_path / "one.sprites", [plain_sprite(ball, 45, 20)[0]])
    crops = Stage([Source(sprites, 1)], [], 0, backdrops=1).crops(60, np.random.default_rng(0))
    slips = [
        np.linalg.norm(nose_from(image.transpose(1, 2, 0), x, y) / (0.46 * size) - axes[0, :2])
        for image, present, (x, y, size), axes, *_ in zip(*crops, strict=True)
        if present
    ]
    assert np.percentile(slips, 70) < 0.2  # some noses are hidden, and some crops hold a neighbour


def test_both_networks_learn_and_run_as_engines(ball, tmp_path, monkeypatch):
    monkeypatch.setattr("gazesdk_export.training.head_losses.CROPS", 16)
    monkeypatch.setattr("gazesdk_export.training.head_losses.SCENES", 4)
    torch.manual_seed(0)
    sprites = Sprites.stored(tmp_path / "ball.sprites", rendered(avatar_files(ball.parent, False), 9, 0))
    stage, head, detector = (
        Stage([Source(sprites, 1)], [], 0, 3),
        head_net.HeadNet(),
        head_net.HeadDetector(96),
    )
    for model, losses in ((head, head_losses), (detector, detector_losses)):
        optimiser, totals = torch.optim.Adam(model.parameters(), 1e-3), []
        for _ in range(6):
            totals.append(
                sum(loss.mean() for loss in losses(model, stage, np.random.default_rng(0)).values())
            )
            optimiser.zero_grad()
            totals[-1].backward()
            optimiser.step()
        assert totals[-1] < 0.8 * totals[0]
    detector.side = head_net.WINDOW
    write_float(head, head_net.RECORD, tmp_path / "head.onnx")
    write_float(detector, head_net.DETECTOR_RECORD, tmp_path / "detector.onnx")
    frame = _core.Frame(np.ascontiguousarray(sprites.image[0]))
    seen = HeadReader(Loader().open(tmp_path / "head.onnx", "head")).read(frame, (44, 44, 84, 84))
    np.testing.assert_allclose(seen.rotation @ seen.rotation.T, np.eye(3), atol=1e-5)
    assert Detector(Loader().open(tmp_path / "detector.onnx", "detector"), 1e-4).detect(
        frame, Window(64, 64, 128)
    )


def test_one_persons_outfits_are_held_out_together(tmp_path):
    for person in range(16):
        for outfit in ("Busi", "Casual"):
            (tmp_path / f"P_{person:02}_{outfit}.glb").touch()
    assert [path.stem[2:4] for path in avatar_files(tmp_path, held_out=True)] == ["03", "03", "11", "11"]
    assert len(avatar_files(tmp_path, held_out=False)) == 28
