"""Each optimizer's rule in NumPy, at its default settings: rule(w, g, state, step, rate) -> w."""

import numpy as np


def blend(s, name, value, keep):
    s[name] = keep * s[name] + (1 - keep) * value
    return s[name]


def rms(x):
    return np.sqrt(np.mean(x * x))


def sgd(w, g, s, t, rate, momentum=0.0, nesterov=False):
    s["v"] = momentum * s["v"] - rate * g
    return w + (momentum * s["v"] - rate * g if nesterov else s["v"])


def rmsprop(w, g, s, t, rate, momentum=0.0, centered=False):
    variance = blend(s, "v", g * g, 0.9) - centered * blend(s, "mean", g, 0.9) ** 2
    s["m"] = momentum * s["m"] + rate * g / np.sqrt(variance + 1e-7)
    return w - s["m"]


def adam(w, g, s, t, rate, amsgrad=False, beta_2=0.999):
    s["top"] = np.maximum(s["top"] * amsgrad, blend(s, "v", g * g, beta_2))
    rate *= np.sqrt(1 - beta_2**t) / (1 - 0.9**t)
    return w - rate * blend(s, "m", g, 0.9) / (np.sqrt(s["top"]) + 1e-7)


def adamw(w, g, s, t, rate):
    return adam(w * (1 - 0.004 * rate), g, s, t, rate)


def adamax(w, g, s, t, rate):
    s["u"] = np.maximum(0.999 * s["u"], abs(g))
    return w - rate * blend(s, "m", g, 0.9) / (1 - 0.9**t) / (s["u"] + 1e-7)


def adagrad(w, g, s, t, rate):
    s["sum"] += g * g
    return w - rate * g / np.sqrt(0.1 + s["sum"] + 1e-7)


def adadelta(w, g, s, t, rate):
    delta = g * np.sqrt((s["d"] + 1e-7) / (blend(s, "v", g * g, 0.95) + 1e-7))
    blend(s, "d", delta**2, 0.95)
    return w - rate * delta


def lion(w, g, s, t, rate):
    direction = np.sign(0.9 * s["m"] + 0.1 * g)
    blend(s, "m", g, 0.99)
    return w - rate * direction


def _scale(g, s, t, epsilon=1e-7):
    return np.sqrt(blend(s, "v", g * g, 0.999) / (1 - 0.999**t)) + epsilon


def nadam(w, g, s, t, rate):
    u = 0.9 * (1 - 0.5 * 0.96 ** np.arange(1, t + 2))
    ahead = u[-1] * blend(s, "m", g, 0.9) / (1 - u.prod()) + (1 - u[-2]) * g / (1 - u[:-1].prod())
    return w - rate * ahead / _scale(g, s, t)


def lamb(w, g, s, t, rate):
    direction = blend(s, "m", g, 0.9) / _scale(g, s, t)
    return w - rate * direction * rms(w) / rms(direction)


def ftrl(w, g, s, t, rate, l1_regularization_strength=0.0):
    before, after = np.sqrt(0.1 + s["sum"]), np.sqrt(0.1 + s["sum"] + g * g)
    s["sum"] += g * g
    s["z"] += g - (after - before) / rate * w
    return -np.sign(s["z"]) * np.maximum(abs(s["z"]) - l1_regularization_strength, 0) * rate / after


def adafactor(w, g, s, t, rate):
    v = blend(s, "v", g * g, 1 - t**-0.8)
    direction = g / np.sqrt(np.outer(v.sum(1), v.sum(0)) / v.sum() if w.ndim == 2 else v)
    return w - rate * rms(w) * direction / max(1, rms(direction))


def schedulefreeadamw(w, g, s, t, rate):
    s["z"] = (w if t == 1 else s["z"]) - rate * g / _scale(g, s, t, 1e-8)
    return 0.1 * s["z"] + 0.9 * blend(s, "x", s["z"], 1 - 1 / t)


def muon(w, g, s, t, rate):
    if w.ndim != 2:
        return adamw(w, g, s, t, rate)
    s["m"] = 0.95 * s["m"] + g
    left, sizes, right = np.linalg.svd(g + 0.95 * s["m"], full_matrices=False)
    sizes /= np.linalg.norm(sizes) + 1e-7
    for _ in range(5):
        sizes = 3.4445 * sizes - 4.775 * sizes**3 + 2.0315 * sizes**5
    return w * (1 - 0.004 * rate) - rate * 0.2 * np.sqrt(max(w.shape)) * (left * sizes) @ right
