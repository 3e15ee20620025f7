"""A control that no setting gives."""

import numpy as np

import reprl_nb as rl


class LastLayer(rl.RepES):
    """RepES that scores by the critic's own last layer, in place of the bandit's posterior."""

    def bandit_slope(self, found: rl.Round) -> np.ndarray:
        weights, biases = self.bandit.representation.network.layers[-1]
        w = np.r_[weights.flatten().numpy(force=True), biases.item()]
        self.bandit.posterior = rl.RidgePosterior(len(w)).update(1e4 * np.eye(len(w)), 1e4 * w)  # Certain of w
        return super().bandit_slope(found)
