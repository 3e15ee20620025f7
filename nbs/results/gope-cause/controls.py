"""A control that no setting gives."""

import math

import numpy as np

import reprl_nb as rl


class SmallFirstLayer(rl.TD3):
    """TD3 whose critics start with GOPE's smaller first layer, as if they had 64 more inputs."""

    def build_critics(self, rng: np.random.Generator) -> None:
        super().build_critics(rng)
        inputs = self.critics.layout.sizes[0]
        for first in (*self.critics.layers[0], *self.critics.target_layers[0]):
            first *= math.sqrt(inputs / (inputs + 64))
