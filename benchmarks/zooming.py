"""The part of ``locate-zoom`` that a rigid match never reaches. It needs the extra deep."""

import segbench
from segbench.metrics.segmentation import jaccard

from .common import Timed


class Zooming(Timed):
    def setup(self) -> None:
        try:
            import torch

            from segbench.methods.networks.sam2 import MODEL
            from segbench.methods.segmentation.locate_zoom.following import Follower

            torch.set_num_threads(1)
            self.sample = segbench.open_dataset("leaves:tier=paper,split=dev").cases[0].load()
            self.follower = Follower(*self.sample.support, 224, MODEL)
            self.time_locate_and_zoom()  # loads, and encodes the template
        except (ImportError, segbench.InputError) as error:  # no PyTorch or weights, or this commit lacks it
            raise NotImplementedError(str(error)) from None

    def time_locate_and_zoom(self) -> None:
        picture = self.sample.query
        self.found = self.follower.zoom(picture, self.follower.locate(picture).core, passes=2).region

    def track_error(self) -> float:
        return 1 - jaccard(self.sample.truth, self.found)

    track_error.unit = "error"
