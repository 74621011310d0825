"""Layers, with the names and arguments of `keras.layers`."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export

if TYPE_CHECKING:  # imported on first use
    from layerkit.layers.activation.activation import Activation as Activation
    from layerkit.layers.activation.elu import ELU as ELU
    from layerkit.layers.activation.leaky_relu import LeakyReLU as LeakyReLU
    from layerkit.layers.activation.prelu import PReLU as PReLU
    from layerkit.layers.activation.relu import ReLU as ReLU
    from layerkit.layers.activation.softmax import Softmax as Softmax
    from layerkit.layers.activation.thresholded_relu import ThresholdedReLU as ThresholdedReLU
    from layerkit.layers.attention.additive_attention import AdditiveAttention as AdditiveAttention
    from layerkit.layers.attention.attention import Attention as Attention
    from layerkit.layers.attention.grouped_query_attention import (
        GroupedQueryAttention as GroupedQueryAttention,
        GroupQueryAttention as GroupQueryAttention,
    )
    from layerkit.layers.attention.multi_head_attention import (
        MultiHeadAttention as MultiHeadAttention,
    )
    from layerkit.layers.base.input_spec import InputSpec as InputSpec
    from layerkit.layers.base.layer import Layer as Layer
    from layerkit.layers.convolutional.conv import (
        Conv1D as Conv1D,
        Conv2D as Conv2D,
        Conv3D as Conv3D,
        Convolution1D as Convolution1D,
        Convolution2D as Convolution2D,
        Convolution3D as Convolution3D,
    )
    from layerkit.layers.convolutional.conv_transpose import (
        Conv1DTranspose as Conv1DTranspose,
        Conv2DTranspose as Conv2DTranspose,
        Conv3DTranspose as Conv3DTranspose,
        Convolution1DTranspose as Convolution1DTranspose,
        Convolution2DTranspose as Convolution2DTranspose,
        Convolution3DTranspose as Convolution3DTranspose,
    )
    from layerkit.layers.convolutional.depthwise_conv import (
        DepthwiseConv1D as DepthwiseConv1D,
        DepthwiseConv2D as DepthwiseConv2D,
    )
    from layerkit.layers.convolutional.separable_conv import (
        SeparableConv1D as SeparableConv1D,
        SeparableConv2D as SeparableConv2D,
        SeparableConvolution1D as SeparableConvolution1D,
        SeparableConvolution2D as SeparableConvolution2D,
    )
    from layerkit.layers.core.dense import Dense as Dense
    from layerkit.layers.core.einsum_dense import EinsumDense as EinsumDense
    from layerkit.layers.core.embedding import (
        Embedding as Embedding,
        ReversibleEmbedding as ReversibleEmbedding,
    )
    from layerkit.layers.core.identity import Identity as Identity
    from layerkit.layers.core.input_layer import Input as Input, InputLayer as InputLayer
    from layerkit.layers.core.lambda_layer import Lambda as Lambda
    from layerkit.layers.core.masking import Masking as Masking
    from layerkit.layers.core.ternary_dense import TernaryDense as TernaryDense
    from layerkit.layers.core.wrapper import Wrapper as Wrapper
    from layerkit.layers.image.aug_mix import AugMix as AugMix
    from layerkit.layers.image.auto_contrast import AutoContrast as AutoContrast
    from layerkit.layers.image.base import (
        BaseImagePreprocessingLayer as BaseImagePreprocessingLayer,
    )
    from layerkit.layers.image.center_crop import CenterCrop as CenterCrop
    from layerkit.layers.image.clahe import (
        ContrastLimitedAdaptiveHistogramEqualization as ContrastLimitedAdaptiveHistogramEqualization,  # noqa: E501
    )
    from layerkit.layers.image.cut_mix import CutMix as CutMix
    from layerkit.layers.image.equalization import Equalization as Equalization
    from layerkit.layers.image.max_num_bounding_boxes import (
        MaxNumBoundingBoxes as MaxNumBoundingBoxes,
    )
    from layerkit.layers.image.mix_up import MixUp as MixUp
    from layerkit.layers.image.mosaic import Mosaic as Mosaic
    from layerkit.layers.image.rand_augment import RandAugment as RandAugment
    from layerkit.layers.image.random_brightness import RandomBrightness as RandomBrightness
    from layerkit.layers.image.random_color_degeneration import (
        RandomColorDegeneration as RandomColorDegeneration,
    )
    from layerkit.layers.image.random_color_jitter import RandomColorJitter as RandomColorJitter
    from layerkit.layers.image.random_contrast import RandomContrast as RandomContrast
    from layerkit.layers.image.random_crop import RandomCrop as RandomCrop
    from layerkit.layers.image.random_elastic_transform import (
        RandomElasticTransform as RandomElasticTransform,
    )
    from layerkit.layers.image.random_erasing import RandomErasing as RandomErasing
    from layerkit.layers.image.random_flip import RandomFlip as RandomFlip
    from layerkit.layers.image.random_gaussian_blur import RandomGaussianBlur as RandomGaussianBlur
    from layerkit.layers.image.random_grayscale import RandomGrayscale as RandomGrayscale
    from layerkit.layers.image.random_hue import RandomHue as RandomHue
    from layerkit.layers.image.random_invert import RandomInvert as RandomInvert
    from layerkit.layers.image.random_perspective import RandomPerspective as RandomPerspective
    from layerkit.layers.image.random_posterization import (
        RandomPosterization as RandomPosterization,
    )
    from layerkit.layers.image.random_rotation import RandomRotation as RandomRotation
    from layerkit.layers.image.random_saturation import RandomSaturation as RandomSaturation
    from layerkit.layers.image.random_sharpness import RandomSharpness as RandomSharpness
    from layerkit.layers.image.random_shear import RandomShear as RandomShear
    from layerkit.layers.image.random_size import (
        RandomHeight as RandomHeight,
        RandomWidth as RandomWidth,
    )
    from layerkit.layers.image.random_translation import RandomTranslation as RandomTranslation
    from layerkit.layers.image.random_zoom import RandomZoom as RandomZoom
    from layerkit.layers.image.resizing import Resizing as Resizing
    from layerkit.layers.image.solarization import Solarization as Solarization
    from layerkit.layers.merging.add import Add as Add, add as add
    from layerkit.layers.merging.average import Average as Average, average as average
    from layerkit.layers.merging.concatenate import (
        Concatenate as Concatenate,
        concatenate as concatenate,
    )
    from layerkit.layers.merging.dot import Dot as Dot, dot as dot
    from layerkit.layers.merging.maximum import Maximum as Maximum, maximum as maximum
    from layerkit.layers.merging.minimum import Minimum as Minimum, minimum as minimum
    from layerkit.layers.merging.multiply import Multiply as Multiply, multiply as multiply
    from layerkit.layers.merging.subtract import Subtract as Subtract, subtract as subtract
    from layerkit.layers.normalization.batch_normalization import (
        BatchNormalization as BatchNormalization,
    )
    from layerkit.layers.normalization.group_normalization import (
        GroupNormalization as GroupNormalization,
    )
    from layerkit.layers.normalization.layer_normalization import (
        LayerNormalization as LayerNormalization,
    )
    from layerkit.layers.normalization.rms_normalization import RMSNormalization as RMSNormalization
    from layerkit.layers.normalization.spectral_normalization import (
        SpectralNormalization as SpectralNormalization,
    )
    from layerkit.layers.normalization.unit_normalization import (
        UnitNormalization as UnitNormalization,
    )
    from layerkit.layers.pooling.adaptive_pooling import (
        AdaptiveAveragePooling1D as AdaptiveAveragePooling1D,
        AdaptiveAveragePooling2D as AdaptiveAveragePooling2D,
        AdaptiveAveragePooling3D as AdaptiveAveragePooling3D,
        AdaptiveMaxPooling1D as AdaptiveMaxPooling1D,
        AdaptiveMaxPooling2D as AdaptiveMaxPooling2D,
        AdaptiveMaxPooling3D as AdaptiveMaxPooling3D,
    )
    from layerkit.layers.pooling.average_pooling import (
        AveragePooling1D as AveragePooling1D,
        AveragePooling2D as AveragePooling2D,
        AveragePooling3D as AveragePooling3D,
        AvgPool1D as AvgPool1D,
        AvgPool2D as AvgPool2D,
        AvgPool3D as AvgPool3D,
    )
    from layerkit.layers.pooling.global_pooling import (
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
    from layerkit.layers.pooling.max_pooling import (
        MaxPool1D as MaxPool1D,
        MaxPool2D as MaxPool2D,
        MaxPool3D as MaxPool3D,
        MaxPooling1D as MaxPooling1D,
        MaxPooling2D as MaxPooling2D,
        MaxPooling3D as MaxPooling3D,
    )
    from layerkit.layers.preprocessing.category_encoding import CategoryEncoding as CategoryEncoding
    from layerkit.layers.preprocessing.discretization import Discretization as Discretization
    from layerkit.layers.preprocessing.hashed_crossing import HashedCrossing as HashedCrossing
    from layerkit.layers.preprocessing.hashing import Hashing as Hashing
    from layerkit.layers.preprocessing.integer_lookup import IntegerLookup as IntegerLookup
    from layerkit.layers.preprocessing.mel_spectrogram import MelSpectrogram as MelSpectrogram
    from layerkit.layers.preprocessing.normalization import Normalization as Normalization
    from layerkit.layers.preprocessing.pipeline import Pipeline as Pipeline
    from layerkit.layers.preprocessing.rescaling import Rescaling as Rescaling
    from layerkit.layers.preprocessing.stft_spectrogram import STFTSpectrogram as STFTSpectrogram
    from layerkit.layers.preprocessing.string_lookup import StringLookup as StringLookup
    from layerkit.layers.preprocessing.text_vectorization import (
        TextVectorization as TextVectorization,
    )
    from layerkit.layers.recurrent.bidirectional import Bidirectional as Bidirectional
    from layerkit.layers.recurrent.conv_lstm import (
        ConvLSTM1D as ConvLSTM1D,
        ConvLSTM2D as ConvLSTM2D,
        ConvLSTM3D as ConvLSTM3D,
    )
    from layerkit.layers.recurrent.gru import GRU as GRU, GRUCell as GRUCell
    from layerkit.layers.recurrent.lstm import LSTM as LSTM, LSTMCell as LSTMCell
    from layerkit.layers.recurrent.rnn import RNN as RNN
    from layerkit.layers.recurrent.simple_rnn import (
        SimpleRNN as SimpleRNN,
        SimpleRNNCell as SimpleRNNCell,
    )
    from layerkit.layers.recurrent.stacked_rnn_cells import StackedRNNCells as StackedRNNCells
    from layerkit.layers.recurrent.time_distributed import TimeDistributed as TimeDistributed
    from layerkit.layers.regularization.activity_regularization import (
        ActivityRegularization as ActivityRegularization,
    )
    from layerkit.layers.regularization.dropout import (
        AlphaDropout as AlphaDropout,
        Dropout as Dropout,
        SpatialDropout1D as SpatialDropout1D,
        SpatialDropout2D as SpatialDropout2D,
        SpatialDropout3D as SpatialDropout3D,
    )
    from layerkit.layers.regularization.gaussian_dropout import GaussianDropout as GaussianDropout
    from layerkit.layers.regularization.gaussian_noise import GaussianNoise as GaussianNoise
    from layerkit.layers.reshaping.cropping import (
        Cropping1D as Cropping1D,
        Cropping2D as Cropping2D,
        Cropping3D as Cropping3D,
    )
    from layerkit.layers.reshaping.flatten import Flatten as Flatten
    from layerkit.layers.reshaping.permute import Permute as Permute
    from layerkit.layers.reshaping.repeat_vector import RepeatVector as RepeatVector
    from layerkit.layers.reshaping.reshape import Reshape as Reshape
    from layerkit.layers.reshaping.up_sampling import (
        UpSampling1D as UpSampling1D,
        UpSampling2D as UpSampling2D,
        UpSampling3D as UpSampling3D,
    )
    from layerkit.layers.reshaping.zero_padding import (
        ZeroPadding1D as ZeroPadding1D,
        ZeroPadding2D as ZeroPadding2D,
        ZeroPadding3D as ZeroPadding3D,
    )
    from layerkit.layers.serialization import deserialize as deserialize, serialize as serialize


_export(__name__)
