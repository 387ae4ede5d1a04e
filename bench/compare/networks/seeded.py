"""Networks with seeded weights that behave like trained ones.

A new network's BatchNorm layers assume a mean of 0 and a variance of 1. Its activations then fade
to zero layer by layer, and any runtime would pass a check of its output. So the statistics are
measured, on seeded pictures.
"""

import timm
import torch
import torchvision
from catalog import Network
from torch import nn

# Factors that start so near 0 that their branch would not matter, or at 1 so that they would not.
LAYER_SCALES = {"layer_scale", "gamma", "gamma_xca", "temperature"}


def seeded_pictures(size: int) -> torch.Tensor:
    """Noise over blotches, in several strengths, so that even pooled features vary."""
    count = 8
    generator = torch.Generator().manual_seed(1)
    noise = torch.rand(count, 3, size, size, generator=generator) * 2 - 1
    blotches = torch.randn(count, 3, 4, 4, generator=generator)
    blotches = nn.functional.interpolate(blotches, size=size, mode="bilinear")
    strength = torch.linspace(0, 1, count).view(count, 1, 1, 1)
    return (1.25 - strength / 2) * noise + strength / 2 * blotches


class Segmentation(nn.Module):
    """Returns the scores of a torchvision segmentation network, without their dictionary."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        return self.network(picture)["out"]


def untrained(network: Network) -> nn.Module:
    if network.source == "timm":
        return timm.create_model(network.name, pretrained=False)
    if network.name in torchvision.models.list_models(torchvision.models.segmentation):
        return Segmentation(torchvision.models.get_model(network.name, weights_backbone=None))
    return torchvision.models.get_model(network.name)


@torch.no_grad()
def seeded_module(network: Network) -> nn.Module:
    torch.manual_seed(0)
    module = untrained(network).eval()
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
        if isinstance(layer, nn.BatchNorm2d):
            layer.weight.uniform_(0.5, 1)
            layer.momentum = 1  # one batch sets the statistics
            layer.train()
        if isinstance(layer, nn.LayerNorm | nn.GroupNorm):
            layer.weight.uniform_(0.5, 1)
        for name, parameter in layer.named_parameters(recurse=False):
            if name in LAYER_SCALES:
                parameter.uniform_(0.25, 0.75)
        # An exporter drops a bias of zeros. A positive one also keeps a deep random network from
        # amplifying rounding errors, which a trained one does not do.
        if isinstance(getattr(layer, "bias", None), torch.Tensor):
            layer.bias.uniform_(0, 0.5)
    module(seeded_pictures(network.size))
    return module.eval()
