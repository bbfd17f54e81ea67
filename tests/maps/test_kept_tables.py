"""An edited image is compared once, however often the figures are made anew."""

import numpy as np

import labelproof
from labelproof.data.run_maps import Shared
from tests.map_reviews import random_panoptic


def test_an_edited_image_is_compared_again_only_after_another_edit(tmp_path, monkeypatch):
    compared, between = [], Shared.between
    monkeypatch.setattr(Shared, "between", lambda *maps: compared.append(maps) or between(*maps))
    review = labelproof.open(*random_panoptic(tmp_path, 1), as_is=True)
    target = review.ground_truth.objects(0)[0]
    area = np.zeros(review.images.size(0)[::-1], bool)
    seen = [review.metrics]
    for rows in len(area) // 2, len(area):
        compared.clear()
        area[:rows] = True
        review.paint(target, area)
        for task in "semantic", "masks", "panoptic":
            review.set_task(task)
            figures = review.metrics
        assert len(compared) == 1
        assert figures not in seen
        seen.append(figures)
