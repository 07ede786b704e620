"""Times L2CS-Net ResNet-50 at 448 pixels on one thread: eager PyTorch, fp32 ONNX and INT8 ONNX.

The backbone has ImageNet weights, and the heads are fitted to the bundled engine's angles.
Usage: python benchmarks/export_resnet50.py FACES_FOLDER [--budget DEGREES]
"""

import tempfile
from pathlib import Path

import safetensors.torch
import torch
import typer
from huggingface_hub import hf_hub_download

import gazesdk_export
from gazesdk.cli.terminal import console
from gazesdk_export.convert.description import completed, input_of
from gazesdk_export.convert.faces import collect_faces
from gazesdk_export.networks.binned import BinnedGazeNet
from gazesdk_export.networks.probing import fit_heads
from gazesdk_export.networks.resnet import ResNet

FITTED_FACES = 24


def main(images: Path, faces: int = 12, budget: float = 0.5) -> None:
    torch.set_num_threads(1)
    weights = safetensors.torch.load_file(hf_hub_download("timm/resnet50.a1_in1k", "model.safetensors"))
    network = BinnedGazeNet(ResNet(50), 90).eval()
    network.backbone.load_state_dict(
        {key: value for key, value in weights.items() if not key.startswith("fc.")}
    )
    description = gazesdk_export.Description("l2cs", yaw_sign=1)
    crops, labels = collect_faces(images, input_of(completed(description)), FITTED_FACES)
    fitted = fit_heads(network, torch.from_numpy(crops), torch.from_numpy(labels), width=4, offset=-180)
    print("Standard deviation of the fitted yaw and pitch, in degrees:", fitted.std(0).numpy().round(1))
    settings = gazesdk_export.Settings("int8", "cpu", images, faces, budget, check=False, console=console())
    with tempfile.TemporaryDirectory() as folder:
        eager, fp32, int8 = gazesdk_export.export(
            network, Path(folder, "l2cs.onnx"), description, settings
        ).rows
    for row in (fp32, eager):
        print(f"INT8 is {row.milliseconds / int8.milliseconds:.2f}x as fast as {row.name}")


if __name__ == "__main__":
    typer.run(main)
