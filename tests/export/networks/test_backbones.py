import pytest
import torch
from torch import nn

from gazesdk_export.networks.mobilenet import MobileNetV2
from gazesdk_export.networks.mobileone import MobileOne
from gazesdk_export.networks.resnet import ResNet


@pytest.mark.parametrize(
    ("make", "published", "precision"),
    [
        (lambda: ResNet(18), 11_689_512, 0),
        (lambda: ResNet(34), 21_797_672, 0),
        (lambda: ResNet(50), 25_557_032, 0),
        (lambda: ResNet(101), 44_549_160, 0),
        (lambda: ResNet(152), 60_192_808, 0),
        (MobileNetV2, 3_504_872, 0),
        (lambda: MobileOne("S0", fused=True), 2.1e6, 5e4),
        (lambda: MobileOne("S1", fused=True), 4.8e6, 5e4),
        (lambda: MobileOne("S2", fused=True), 7.8e6, 5e4),
        (lambda: MobileOne("S3", fused=True), 10.1e6, 5e4),
        (lambda: MobileOne("S4", fused=True), 14.8e6, 5e4),
    ],
)
def test_parameter_counts_are_the_published_ones(make, published, precision):
    with torch.device("meta"):
        backbone = make()
    imagenet_head = 1000 * (backbone.channels + 1)
    assert abs(sum(p.numel() for p in backbone.parameters()) + imagenet_head - published) <= precision


def test_resnet_takes_another_3x3_block():
    network = ResNet(18, lambda inputs, outputs, stride: nn.Conv2d(inputs, outputs, 5, stride, 2))
    kernels = [layer.kernel_size for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    assert (kernels.count((5, 5)), kernels.count((3, 3))) == (16, 0)
    assert network(torch.zeros(2, 3, 64, 64)).shape == (2, 512, 2, 2)


def test_mobilenet_has_mobilegazes_epsilons():
    epsilons = [layer.eps for layer in MobileNetV2().modules() if isinstance(layer, nn.BatchNorm2d)]
    assert (epsilons.count(1e-3), epsilons.count(1e-5)) == (35, 17)
