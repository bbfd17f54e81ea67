"""Two models on the same ground truth: how they differ, and whether that is more than noise."""
