"""The part of ``dino-arap`` that pairs of one scene never reach. It needs the extra deep."""

import numpy as np

import segbench
from segbench.metrics.matching import end_point_errors

from .common import Timed


class Objects(Timed):
    def setup(self) -> None:
        try:
            import torch

            from segbench.methods.matching.arap.objects import ObjectMatcher
            from segbench.methods.networks.dinov2 import MODEL

            torch.set_num_threads(1)
            self.sample = segbench.open_dataset("deform-colour:split=dev").cases[0].load()
            self.prepare = lambda patches: ObjectMatcher(*self.sample.support, MODEL, patches, 1.5, 1.0, True)
            self.prepare(16)(self.sample.query)  # loads and compiles
        except (ImportError, segbench.InputError) as error:  # no PyTorch or weights, or this commit lacks it
            raise NotImplementedError(str(error)) from None

    def time_match(self) -> None:
        self.prepare(200)(self.sample.query)

    def track_error(self) -> float:
        flow, _ = self.prepare(200)(self.sample.query)
        return float(np.nanmean(end_point_errors(flow, self.sample.truth)))

    track_error.unit = "pixels"
