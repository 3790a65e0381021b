"""Fine-tune the detector. It sees train and valid, and nothing of the test set."""

from botsight import paths, settings, stage
from botsight.training.train import train


def main() -> None:
    train(paths.DATASET, settings.load(settings.Train))


if __name__ == "__main__":
    stage.run("train", main)
