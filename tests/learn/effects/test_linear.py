import subprocess
import sys

import numpy as np
from learn.effects.experiments import make_experiment
from scipy.special import expit

from netgain.learn.effects.linear import fit_linear_effects


def test_a_confounded_log_gives_the_true_chances():
    data, truth = make_experiment(
        20_000,
        lambda x: expit(x[:, :1] - 1 + np.c_[0 * x[:, 0], 0.5 + 0.4 * x[:, 1]]),
        lambda x: expit(x[:, :1] * [-1, 1]),
    )
    assert np.abs(fit_linear_effects(data).model.predict(data.x)[..., 1] - truth).mean() < 0.01


def test_it_loads_no_heavy_library():
    code = "import sys, netgain.learn.effects.linear; assert not {'lightgbm', 'sklearn'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)
