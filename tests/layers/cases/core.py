import numpy as np
from scipy.special import expit, softmax

from layerkit import layers, ops
from tests.layers.table import Data, booleans, case, floats, integers


def dense(activation):
    return lambda x, kernel, bias: activation(x @ kernel + bias)


def relu(x):
    return np.maximum(x, 0)


def einsum(equation, activation=lambda x: x):
    return lambda x, kernel, bias=0: activation(np.einsum(equation, x, kernel) + bias)


def same(x):
    return x


case("dense_relu", lambda: layers.Dense(4, "relu"), floats(3, 5), {}, dense(relu), "keeps")
case("dense_sigmoid", lambda: layers.Dense(2, "sigmoid"), floats(5), reference=dense(expit))
case("dense_no_bias", lambda: layers.Dense(2, use_bias=False), floats(3), reference=np.matmul)
for name, equation, shape, bias, sizes in [
    ("heads", "abc,cde->abde", (None, 2, 3), "de", (3, 4)),
    ("joined_heads", "abcd,cde->abe", (3, 2), "be", (3, 2, 2)),
    ("leading_dots", "...x,xy->...y", 3, "y", (2, 4)),
    ("trailing_dots", "ab...,bc->ac...", 3, "c", (2, 4)),
    ("shared_axis", "abc,bcd->abd", (3, 2), None, (3, 4)),
]:
    case(
        f"einsum_dense_{name}",
        lambda a=(equation, shape, "tanh", bias): layers.EinsumDense(*a),
        floats(*sizes),
        reference=einsum(equation, np.tanh),
    )
case("embedding", lambda: layers.Embedding(7, 3), integers(7, 4), reference=lambda x, w: w[x])
case("embedding_mask_zero", lambda: layers.Embedding(3, 2, mask_zero=True), integers(3, 4))
case("reversible_embedding", lambda: layers.ReversibleEmbedding(5, 3), integers(5, 4))
case(
    "reversible_embedding_back",
    lambda: layers.ReversibleEmbedding(5, 3, tie_weights=False, logit_soft_cap=2.0),
    floats(4, 3),
    {"reverse": True},
    lambda x, _, table: 2 * np.tanh(x @ table / 2),
)
case("identity", layers.Identity, floats(3, 2), reference=same, mask="keeps")
case(
    "lambda",
    lambda: layers.Lambda(ops.mean, (2,), arguments={"axis": 1}),
    floats(3, 2),
    reference=lambda x: x.mean(1),
    mask="drops",
)
case(
    "masking",
    lambda: layers.Masking(1.0),
    Data((4, 2), "float", lambda rng, shape: rng.integers(1, 3, shape)),
    reference=lambda x: x * (x != 1).any(-1, keepdims=True),
    gradients=False,
)

for name, make, reference in [
    ("activation", lambda: layers.Activation("softsign"), lambda x: x / (1 + abs(x))),
    ("relu", layers.ReLU, relu),
    (
        "relu_options",
        lambda: layers.ReLU(1.5, 0.1, 0.5),
        lambda x: np.where(x > 0.5, np.minimum(x, 1.5), 0.1 * (x - 0.5)),
    ),
    ("leaky_relu", layers.LeakyReLU, lambda x: np.where(x > 0, x, 0.3 * x)),
    ("prelu", lambda: layers.PReLU(shared_axes=1), lambda x, alpha: np.where(x > 0, x, alpha * x)),
    ("elu", lambda: layers.ELU(0.7), lambda x: np.where(x > 0, x, 0.7 * np.expm1(x))),
    ("activity", lambda: layers.ActivityRegularization(0.1, 0.2), same),
]:
    case(name, make, floats(3, 4), reference=reference, mask="keeps")
case("softmax", lambda: layers.Softmax(1), floats(3, 4), {}, lambda x: softmax(x, 1), "uses")
case("softmax_axes", lambda: layers.Softmax([1, 2]), floats(3, 4), {}, lambda x: softmax(x, (1, 2)))
case("softmax_masked", layers.Softmax, floats(5), {"mask": booleans(5)})

for name, make, sizes in [
    ("dropout", lambda: layers.Dropout(0.4), (3, 4)),
    ("dropout_noise_shape", lambda: layers.Dropout(0.4, (None, 1, None), seed=3), (3, 9)),
    ("alpha_dropout", lambda: layers.AlphaDropout(0.4), (3, 4)),
    ("gaussian_dropout", lambda: layers.GaussianDropout(0.4), (3, 4)),
    ("gaussian_noise", lambda: layers.GaussianNoise(0.4), (3, 4)),
    ("spatial_dropout1d", lambda: layers.SpatialDropout1D(0.4), (3, 9)),
    ("spatial_dropout2d", lambda: layers.SpatialDropout2D(0.4, "channels_first"), (9, 2, 2)),
    ("spatial_dropout3d", lambda: layers.SpatialDropout3D(0.4), (2, 1, 2, 9)),
]:
    case(name, make, floats(*sizes), reference=same, mask="keeps", random=True)


def ternary(x, kernel, bias):
    scale = abs(kernel).mean()
    return np.tanh(x @ (np.sign(kernel) * (abs(kernel) > scale / 2)) * scale + bias)


# The gradient is not the function's own, so finite differences cannot check it.
case(
    "ternary_dense",
    lambda: layers.TernaryDense(4, activation="tanh"),
    floats(3, 5),
    reference=ternary,
    mask="keeps",
    gradients=False,
)
case(
    "thresholded_relu",
    layers.ThresholdedReLU,
    floats(5),
    reference=lambda x: x * (x > 1),
    keras=False,
)
case(
    "dense_lora",
    lambda: layers.Dense(4, "tanh", lora_rank=2, lora_alpha=1),
    floats(3, 5),
    reference=lambda x, kernel, bias, a, b: np.tanh(x @ (kernel + a @ b / 2) + bias),
    mask="keeps",
)
case("embedding_lora", lambda: layers.Embedding(7, 3, lora_rank=2), integers(7, 4))
case("conv_lora", lambda: layers.Conv1D(4, 2, groups=2, lora_rank=2), floats(3, 4))
