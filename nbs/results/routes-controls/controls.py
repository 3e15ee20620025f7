"""A control that no setting gives."""

import numpy as np

import reprl_nb as rl


class LastLayer(rl.RepES):
    """RepES that scores by the critic's own last layer, in place of the bandit's posterior."""

    def bandit_slope(self, found: rl.Round) -> np.ndarray:
        last = self.bandit.representation.network.last
        w = np.r_[last.weight[0].numpy(force=True), last.bias.item()]
        self.bandit.posterior = rl.RidgePosterior(len(w)).update(1e4 * np.eye(len(w)), 1e4 * w)  # Certain of w
        return super().bandit_slope(found)
