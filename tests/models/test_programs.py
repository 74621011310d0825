"""Small programs of the usual kinds, written as for Keras."""

import numpy as np
import pytest

import layerkit as keras
from layerkit import layers, ops
from tests.layers.harness import assert_close

RNG = np.random.default_rng(0)
IMAGES = RNG.random((16, 8, 8, 1)).astype("float32")
LABELS = np.arange(16) % 2
IMAGES[LABELS == 1, :4] += 1


@pytest.fixture(autouse=True)
def seed():
    keras.utils.set_random_seed(0)


def assert_learns(model, x, y=None, loss=None, to=0.6):
    model.compile(keras.optimizers.Adam(0.02), loss)
    losses = model.fit(x, y, batch_size=8, epochs=15, verbose=0).history["loss"]
    assert losses[-1] < to * losses[0]


class Sampling(layers.Layer):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.stream = keras.random.SeedGenerator(1)

    def call(self, inputs):
        mean, log_variance = inputs
        self.add_loss(0.005 * ops.mean(mean**2 + ops.exp(log_variance) - log_variance - 1))
        noise = keras.random.normal(ops.shape(mean), seed=self.stream)
        return mean + ops.exp(log_variance / 2) * noise


def test_variational_autoencoder():
    images = keras.Input((8, 8, 1))
    hidden = layers.Flatten()(layers.Conv2D(2, 3, strides=2, padding="same")(images))
    encoder = keras.Model(images, Sampling()([layers.Dense(2)(hidden), layers.Dense(2)(hidden)]))
    up = layers.Conv2DTranspose(1, 3, strides=2, padding="same")
    decoder = keras.Sequential([layers.Dense(32), layers.Reshape((4, 4, 2)), up])
    model = keras.Model(images, decoder(encoder(images)))
    assert_learns(model, IMAGES, IMAGES, "mse")
    assert not np.array_equal(*(model.predict(IMAGES, verbose=0) for _ in range(2)))
    assert decoder.predict(np.zeros((3, 2)), verbose=0).shape == (3, 8, 8, 1)


def classifier_on_a_base():
    images = keras.Input((8, 8, 1))
    features = layers.BatchNormalization()(layers.Conv2D(4, 3, name="last_conv")(images))
    base, inputs = keras.Model(images, layers.ReLU()(features)), keras.Input((8, 8, 1))
    pooled = layers.GlobalAveragePooling2D()(base(inputs, training=False))
    return base, keras.Model(inputs, layers.Dense(2, activation="softmax")(pooled))


def test_transfer_learning_then_fine_tuning():
    base, model = classifier_on_a_base()
    before, base.trainable = base.get_weights(), False
    assert_learns(model, IMAGES, LABELS, "sparse_categorical_crossentropy", to=0.95)
    assert_close(base.get_weights(), before, 0)
    base.trainable = True
    assert_learns(model, IMAGES, LABELS, "sparse_categorical_crossentropy")
    changed = [not np.array_equal(*pair) for pair in zip(base.get_weights(), before)]
    assert changed == [True] * 4 + [False] * 2  # the moving statistics stay


def test_grad_cam():
    base, model = classifier_on_a_base()
    model.layers[-1].activation = None
    probe = keras.Model(model.inputs, [base.get_layer("last_conv").output, model.output])
    with keras.GradientTape() as tape:
        maps, logits = probe(IMAGES[:1])
        score = logits[:, ops.argmax(logits[0])]
    column = model.layers[-1].kernel.numpy()[:, np.argmax(logits)]
    assert_close(tape.gradient(score, maps), (maps.numpy() > 0) * column / 36 / 1.001**0.5)


def test_siamese_network():
    def distance(pair):
        squares = ops.sum(ops.square(pair[0] - pair[1]), axis=1, keepdims=True)
        return ops.sqrt(ops.maximum(squares, keras.backend.epsilon()))

    def contrastive(differs, apart):
        return ops.mean((1 - differs) * apart**2 + differs * ops.maximum(1 - apart, 0) ** 2)

    tower = keras.Sequential([layers.Flatten(), layers.Dense(3)])
    pair = [keras.Input((8, 8, 1)) for _ in range(2)]
    model = keras.Model(pair, layers.Lambda(distance, output_shape=(1,))([*map(tower, pair)]))
    others = RNG.permutation(16)
    differs = (LABELS[others] != LABELS).astype("float32")[:, None]
    assert_learns(model, [IMAGES, IMAGES[others]], differs, contrastive)
    assert len(model.weights) == 2


def test_sequence_to_sequence_decodes_step_by_step():
    source, target = keras.Input((None,)), keras.Input((None,))
    embed, head = layers.Embedding(4, 4, mask_zero=True), layers.Dense(4, activation="softmax")
    decoder = layers.LSTM(8, return_sequences=True, return_state=True)
    _, *state = layers.LSTM(8, return_state=True)(embed(source))
    model = keras.Model([source, target], head(decoder(embed(target), initial_state=state)[0]))
    ids = RNG.integers(1, 3, (16, 3))
    shifted = np.pad(ids[:, :-1], ((0, 0), (1, 0)), constant_values=3)
    assert_learns(model, [ids, shifted], ids, "sparse_categorical_crossentropy")
    old = [keras.Input((8,)), keras.Input((8,))]
    outputs, *new = decoder(embed(target), initial_state=old)
    step = keras.Model([target, *old], [head(outputs), *new])
    values = keras.Model(source, state).predict(np.pad(ids, ((0, 0), (0, 2))), verbose=0)
    for t in range(3):
        scores, *values = step.predict([shifted[:, t : t + 1], *values], verbose=0)
        assert_close(scores[:, 0], model([ids, shifted])[:, t])


class Tokens(layers.Layer):
    def __init__(self, size, width, **kwargs):
        super().__init__(**kwargs)
        self.size, self.project = size, layers.Dense(width)
        self.places = layers.Embedding(5, width)
        self.first = self.add_weight(name="first", shape=(1, 1, width), initializer="zeros")

    def call(self, images):
        batch = ops.shape(images)[0]
        patches = ops.reshape(ops.image.extract_patches(images, self.size), (batch, 4, 16))
        tokens = ops.concatenate([ops.tile(self.first, [batch, 1, 1]), self.project(patches)], 1)
        return tokens + self.places(ops.arange(5))


def test_vision_transformer(tmp_path):
    images = keras.Input((8, 8, 1))
    x = Tokens(4, 6)(images)
    normed = layers.LayerNormalization(epsilon=1e-6)(x)
    x = layers.Add()([x, layers.MultiHeadAttention(num_heads=2, key_dim=3)(normed, normed)])
    model = keras.Model(images, layers.Dense(2)(layers.Dense(6, activation="gelu")(x)[:, 0]))
    assert_learns(model, IMAGES, LABELS, keras.losses.SparseCategoricalCrossentropy(True))
    model.save(tmp_path / "vit.keras")
    twin = keras.models.load_model(tmp_path / "vit.keras", custom_objects={"Tokens": Tokens})
    assert_close(twin(IMAGES), model(IMAGES), 0)


def test_u_net_for_images_of_any_size():
    images = keras.Input((None, None, 1))
    skip = layers.SeparableConv2D(4, 3, padding="same", activation="relu")(images)
    low = layers.Conv2D(4, 3, padding="same", activation="relu")(layers.MaxPooling2D()(skip))
    joined = layers.concatenate([layers.UpSampling2D(2)(low), skip])
    model = keras.Model(images, layers.Conv2D(2, 1, activation="softmax")(joined))
    assert_learns(model, IMAGES, (IMAGES > 1).astype("uint8"), "sparse_categorical_crossentropy")
    assert model.predict(np.zeros((1, 12, 6, 1)), verbose=0).shape == (1, 12, 6, 2)
