"""Layers, with the names and arguments of `keras.layers`."""

from layerkit.core.exports import export as _export
from layerkit.layers.activation.activations import (
    ELU as ELU,
    Activation as Activation,
    LeakyReLU as LeakyReLU,
    PReLU as PReLU,
    ReLU as ReLU,
    Softmax as Softmax,
)
from layerkit.layers.attention.multi_head import (
    GroupedQueryAttention as GroupedQueryAttention,
    GroupQueryAttention as GroupQueryAttention,
    MultiHeadAttention as MultiHeadAttention,
)
from layerkit.layers.attention.single_head import (
    AdditiveAttention as AdditiveAttention,
    Attention as Attention,
)
from layerkit.layers.convolutional.conv import (
    Conv1D as Conv1D,
    Conv2D as Conv2D,
    Conv3D as Conv3D,
    Convolution1D as Convolution1D,
    Convolution2D as Convolution2D,
    Convolution3D as Convolution3D,
)
from layerkit.layers.convolutional.depthwise import (
    DepthwiseConv1D as DepthwiseConv1D,
    DepthwiseConv2D as DepthwiseConv2D,
    SeparableConv1D as SeparableConv1D,
    SeparableConv2D as SeparableConv2D,
    SeparableConvolution1D as SeparableConvolution1D,
    SeparableConvolution2D as SeparableConvolution2D,
)
from layerkit.layers.convolutional.transposed import (
    Conv1DTranspose as Conv1DTranspose,
    Conv2DTranspose as Conv2DTranspose,
    Conv3DTranspose as Conv3DTranspose,
    Convolution1DTranspose as Convolution1DTranspose,
    Convolution2DTranspose as Convolution2DTranspose,
    Convolution3DTranspose as Convolution3DTranspose,
)
from layerkit.layers.core.dense import Dense as Dense
from layerkit.layers.core.einsum_dense import EinsumDense as EinsumDense
from layerkit.layers.core.embedding import (
    Embedding as Embedding,
    ReversibleEmbedding as ReversibleEmbedding,
)
from layerkit.layers.core.input_layer import Input as Input, InputLayer as InputLayer
from layerkit.layers.core.lambda_layer import Lambda as Lambda
from layerkit.layers.core.passing import (
    Identity as Identity,
    Masking as Masking,
    Wrapper as Wrapper,
)
from layerkit.layers.input_spec import InputSpec as InputSpec
from layerkit.layers.layer import Layer as Layer
from layerkit.layers.merging.elementwise import (
    Add as Add,
    Average as Average,
    Maximum as Maximum,
    Minimum as Minimum,
    Multiply as Multiply,
    Subtract as Subtract,
    add as add,
    average as average,
    maximum as maximum,
    minimum as minimum,
    multiply as multiply,
    subtract as subtract,
)
from layerkit.layers.merging.joining import (
    Concatenate as Concatenate,
    Dot as Dot,
    concatenate as concatenate,
    dot as dot,
)
from layerkit.layers.normalization.batch import BatchNormalization as BatchNormalization
from layerkit.layers.normalization.per_sample import (
    GroupNormalization as GroupNormalization,
    LayerNormalization as LayerNormalization,
    RMSNormalization as RMSNormalization,
    UnitNormalization as UnitNormalization,
)
from layerkit.layers.normalization.spectral import SpectralNormalization as SpectralNormalization
from layerkit.layers.pooling.adaptive import (
    AdaptiveAveragePooling1D as AdaptiveAveragePooling1D,
    AdaptiveAveragePooling2D as AdaptiveAveragePooling2D,
    AdaptiveAveragePooling3D as AdaptiveAveragePooling3D,
    AdaptiveMaxPooling1D as AdaptiveMaxPooling1D,
    AdaptiveMaxPooling2D as AdaptiveMaxPooling2D,
    AdaptiveMaxPooling3D as AdaptiveMaxPooling3D,
)
from layerkit.layers.pooling.whole import (
    GlobalAveragePooling1D as GlobalAveragePooling1D,
    GlobalAveragePooling2D as GlobalAveragePooling2D,
    GlobalAveragePooling3D as GlobalAveragePooling3D,
    GlobalAvgPool1D as GlobalAvgPool1D,
    GlobalAvgPool2D as GlobalAvgPool2D,
    GlobalAvgPool3D as GlobalAvgPool3D,
    GlobalMaxPool1D as GlobalMaxPool1D,
    GlobalMaxPool2D as GlobalMaxPool2D,
    GlobalMaxPool3D as GlobalMaxPool3D,
    GlobalMaxPooling1D as GlobalMaxPooling1D,
    GlobalMaxPooling2D as GlobalMaxPooling2D,
    GlobalMaxPooling3D as GlobalMaxPooling3D,
)
from layerkit.layers.pooling.windowed import (
    AveragePooling1D as AveragePooling1D,
    AveragePooling2D as AveragePooling2D,
    AveragePooling3D as AveragePooling3D,
    AvgPool1D as AvgPool1D,
    AvgPool2D as AvgPool2D,
    AvgPool3D as AvgPool3D,
    MaxPool1D as MaxPool1D,
    MaxPool2D as MaxPool2D,
    MaxPool3D as MaxPool3D,
    MaxPooling1D as MaxPooling1D,
    MaxPooling2D as MaxPooling2D,
    MaxPooling3D as MaxPooling3D,
)
from layerkit.layers.preprocessing.augmentation import (
    RandomBrightness as RandomBrightness,
    RandomContrast as RandomContrast,
    RandomCrop as RandomCrop,
    RandomFlip as RandomFlip,
    RandomRotation as RandomRotation,
    RandomTranslation as RandomTranslation,
    RandomZoom as RandomZoom,
)
from layerkit.layers.preprocessing.discretization import Discretization as Discretization
from layerkit.layers.preprocessing.encoding import CategoryEncoding as CategoryEncoding
from layerkit.layers.preprocessing.hashing import Hashing as Hashing
from layerkit.layers.preprocessing.images import CenterCrop as CenterCrop, Resizing as Resizing
from layerkit.layers.preprocessing.lookup import (
    IntegerLookup as IntegerLookup,
    StringLookup as StringLookup,
)
from layerkit.layers.preprocessing.pipeline import Pipeline as Pipeline
from layerkit.layers.preprocessing.scaling import (
    Normalization as Normalization,
    Rescaling as Rescaling,
)
from layerkit.layers.preprocessing.text_vectorization import TextVectorization as TextVectorization
from layerkit.layers.recurrent.cells import (
    GRUCell as GRUCell,
    LSTMCell as LSTMCell,
    SimpleRNNCell as SimpleRNNCell,
    StackedRNNCells as StackedRNNCells,
)
from layerkit.layers.recurrent.conv_lstm import (
    ConvLSTM1D as ConvLSTM1D,
    ConvLSTM2D as ConvLSTM2D,
    ConvLSTM3D as ConvLSTM3D,
)
from layerkit.layers.recurrent.rnn import RNN as RNN
from layerkit.layers.recurrent.standard import GRU as GRU, LSTM as LSTM, SimpleRNN as SimpleRNN
from layerkit.layers.recurrent.wrappers import (
    Bidirectional as Bidirectional,
    TimeDistributed as TimeDistributed,
)
from layerkit.layers.regularization.activity import ActivityRegularization as ActivityRegularization
from layerkit.layers.regularization.dropout import (
    AlphaDropout as AlphaDropout,
    Dropout as Dropout,
    SpatialDropout1D as SpatialDropout1D,
    SpatialDropout2D as SpatialDropout2D,
    SpatialDropout3D as SpatialDropout3D,
)
from layerkit.layers.regularization.noise import (
    GaussianDropout as GaussianDropout,
    GaussianNoise as GaussianNoise,
)
from layerkit.layers.reshaping.axes import (
    Flatten as Flatten,
    Permute as Permute,
    RepeatVector as RepeatVector,
    Reshape as Reshape,
)
from layerkit.layers.reshaping.borders import (
    Cropping1D as Cropping1D,
    Cropping2D as Cropping2D,
    Cropping3D as Cropping3D,
    ZeroPadding1D as ZeroPadding1D,
    ZeroPadding2D as ZeroPadding2D,
    ZeroPadding3D as ZeroPadding3D,
)
from layerkit.layers.reshaping.upsampling import (
    UpSampling1D as UpSampling1D,
    UpSampling2D as UpSampling2D,
    UpSampling3D as UpSampling3D,
)
from layerkit.layers.serialization import deserialize as deserialize, serialize as serialize

_export(__name__)
