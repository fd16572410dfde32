"""Dataset.images beside torchvision itself."""

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
import torchvision
from torchvision import transforms

import headrace as hr
from headrace.torch import Loader
from pillow_reference import dataset_of
from support import corpus

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def largest_gap(ours, theirs):
    """The Kolmogorov-Smirnov statistic of two samples of one size."""
    points = np.concatenate([ours, theirs])
    below = [np.searchsorted(np.sort(sample), points, "right") for sample in (ours, theirs)]
    return np.abs(below[0] - below[1]).max() / len(ours)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((375, 500), {}),
        ((40, 400), {}),  # where many draws fail, and the crop is the middle
        ((90, 70), {"scale": (0.3, 0.6), "ratio": (0.2, 3.0)}),
    ],
)
def test_random_boxes_follow_torchvisions_distribution(tmp_path, shape, options):
    count = 10_000
    one = dataset_of(tmp_path, [np.zeros(shape, np.uint8)]).select([0] * count)
    view = one.images("image", 1, crop="random", flip=True, box_column="box", **options)
    ours = view.take(range(count))["box"]
    torch.manual_seed(0)
    crop, image = transforms.RandomResizedCrop(1, **options), torch.zeros(1, *shape)
    theirs = np.array([crop.get_params(image, crop.scale, crop.ratio) for _ in range(count)])

    def measures(boxes):
        top, left, height, width = boxes.T[:4]
        return top, left, height, width, height * width, width / height, top + height - left

    # Two samples of one distribution differ by more in one case of 1,000.
    assert max(map(largest_gap, measures(ours), measures(theirs))) < 1.95 * (2 / count) ** 0.5
    assert ours[:, 4].mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.filterwarnings("default")  # the hub's client has its own
def test_a_trained_resnet_sees_the_same_in_our_pixels_as_in_torchvisions():
    weights = huggingface_hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    model = torchvision.models.resnet18().eval()
    model.load_state_dict(safetensors.torch.load_file(weights))
    steps = [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()]
    folder = torchvision.datasets.ImageFolder(
        corpus("photos"), transforms.Compose([*steps, transforms.Normalize(MEAN, STD)])
    )
    dataset = hr.open(corpus("photos"), classes="top")
    view = dataset.images(
        "image", 224, resize=256, dtype="float32", mean=MEAN, std=STD, layout="chw"
    )
    (batch,) = Loader(view, 80)
    assert (dataset.classes, batch["label"].tolist()) == (folder.classes, folder.targets)
    with torch.no_grad():
        ours = model(batch["image"]).argmax(1)
        theirs = model(torch.stack([image for image, _ in folder])).argmax(1)
    print(f"the same top class for {(ours == theirs).sum()} of {len(ours)} photographs")
    assert (ours == theirs).sum() >= 78
    assert len(set(ours.tolist())) > 5
