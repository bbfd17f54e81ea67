"""What is labelled and predicted on one image, before it is written."""

from dataclasses import dataclass
from random import Random

from labelproof.demo.detector import Prediction, detect
from labelproof.demo.segments import Instance


@dataclass(eq=False)
class Sheet:
    """The labels of one image."""

    name: str
    ground_truth: list[Instance]
    decoys: list[Instance]
    predictions: list[Prediction]

    @classmethod
    def flawless(
        cls, name: str, instances: list[Instance], decoys: list[Instance], random: Random
    ) -> "Sheet":
        """Each object has its prediction at the same index. Crowds come last, and have none."""
        instances = sorted(instances, key=lambda instance: instance.crowd)
        found = [detect(instance, random) for instance in instances if not instance.crowd]
        return cls(name, instances, decoys, found)
