"""Train the model. It sees train and valid, and nothing of the test set."""

from botsight import paths, settings, stage
from botsight.tasks import choice
from botsight.training.train import train


def main() -> None:
    train(choice.current(), paths.DATASET, settings.load(settings.Train))


if __name__ == "__main__":
    stage.run("train", main)
