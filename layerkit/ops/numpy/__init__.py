"""The names of `keras.ops.numpy`. Any other name of `layerkit.ops` works here too."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export

if TYPE_CHECKING:
    from layerkit.ops import (
        convert_to_tensor as convert_to_tensor,
        logaddexp as logaddexp,
        logaddexp2 as logaddexp2,
        matrix_power as matrix_power,
        polar as polar,
        slogdet as slogdet,
        vectorize as vectorize,
        view_as_complex as view_as_complex,
        view_as_real as view_as_real,
    )
    from layerkit.ops.numpy.arithmetic import (
        abs as abs,
        absolute as absolute,
        add as add,
        clip as clip,
        divide as divide,
        divide_no_nan as divide_no_nan,
        floor_divide as floor_divide,
        maximum as maximum,
        minimum as minimum,
        mod as mod,
        multiply as multiply,
        negative as negative,
        power as power,
        sign as sign,
        square as square,
        subtract as subtract,
        true_divide as true_divide,
    )
    from layerkit.ops.numpy.casting import (
        array as array,
        cast as cast,
        convert_to_numpy as convert_to_numpy,
        copy as copy,
        dtype as dtype,
        is_tensor as is_tensor,
        saturate_cast as saturate_cast,
        view as view,
    )
    from layerkit.ops.numpy.complex_numbers import (
        angle as angle,
        conj as conj,
        conjugate as conjugate,
        imag as imag,
        isreal as isreal,
        real as real,
    )
    from layerkit.ops.numpy.contraction import (
        dot as dot,
        einsum as einsum,
        inner as inner,
        outer as outer,
        tensordot as tensordot,
        vdot as vdot,
    )
    from layerkit.ops.numpy.counting import (
        bincount as bincount,
        count_nonzero as count_nonzero,
        histogram as histogram,
        isin as isin,
        unique as unique,
    )
    from layerkit.ops.numpy.creation import (
        arange as arange,
        empty as empty,
        empty_like as empty_like,
        eye as eye,
        full as full,
        full_like as full_like,
        identity as identity,
        ones as ones,
        ones_like as ones_like,
        tri as tri,
        tril as tril,
        triu as triu,
        zeros as zeros,
        zeros_like as zeros_like,
    )
    from layerkit.ops.numpy.cumulative import cumprod as cumprod, cumsum as cumsum, diff as diff
    from layerkit.ops.numpy.exponential import (
        cbrt as cbrt,
        exp as exp,
        exp2 as exp2,
        expm1 as expm1,
        float_power as float_power,
        ldexp as ldexp,
        log as log,
        log1p as log1p,
        log2 as log2,
        log10 as log10,
        reciprocal as reciprocal,
        rsqrt as rsqrt,
        sqrt as sqrt,
    )
    from layerkit.ops.numpy.flipping import (
        flip as flip,
        fliplr as fliplr,
        flipud as flipud,
        roll as roll,
        rot90 as rot90,
    )
    from layerkit.ops.numpy.floats import (
        allclose as allclose,
        copysign as copysign,
        fabs as fabs,
        fmax as fmax,
        fmin as fmin,
        fmod as fmod,
        heaviside as heaviside,
        isclose as isclose,
        isfinite as isfinite,
        isinf as isinf,
        isnan as isnan,
        isneginf as isneginf,
        isposinf as isposinf,
        nan_to_num as nan_to_num,
        nextafter as nextafter,
        select as select,
        signbit as signbit,
    )
    from layerkit.ops.numpy.fourier import (
        extract_sequences as extract_sequences,
        fft as fft,
        fft2 as fft2,
        ifft2 as ifft2,
        irfft as irfft,
        istft as istft,
        rfft as rfft,
        stft as stft,
    )
    from layerkit.ops.numpy.gather import take as take, take_along_axis as take_along_axis
    from layerkit.ops.numpy.indexing import get_item as get_item
    from layerkit.ops.numpy.integers import (
        bitwise_left_shift as bitwise_left_shift,
        bitwise_right_shift as bitwise_right_shift,
        gcd as gcd,
        lcm as lcm,
        left_shift as left_shift,
        right_shift as right_shift,
    )
    from layerkit.ops.numpy.joining import (
        append as append,
        column_stack as column_stack,
        concatenate as concatenate,
        dstack as dstack,
        hstack as hstack,
        stack as stack,
        vstack as vstack,
    )
    from layerkit.ops.numpy.logic import (
        bitwise_and as bitwise_and,
        bitwise_invert as bitwise_invert,
        bitwise_not as bitwise_not,
        bitwise_or as bitwise_or,
        bitwise_xor as bitwise_xor,
        equal as equal,
        greater as greater,
        greater_equal as greater_equal,
        less as less,
        less_equal as less_equal,
        logical_and as logical_and,
        logical_not as logical_not,
        logical_or as logical_or,
        logical_xor as logical_xor,
        not_equal as not_equal,
        where as where,
    )
    from layerkit.ops.numpy.matrices import (
        correlate as correlate,
        cross as cross,
        diag as diag,
        diagflat as diagflat,
        diagonal as diagonal,
        kron as kron,
        trace as trace,
        vander as vander,
    )
    from layerkit.ops.numpy.matrix_product import matmul as matmul
    from layerkit.ops.numpy.nan_reductions import (
        nanargmax as nanargmax,
        nanargmin as nanargmin,
        nancumprod as nancumprod,
        nancumsum as nancumsum,
        nanmax as nanmax,
        nanmean as nanmean,
        nanmin as nanmin,
        nanprod as nanprod,
        nanstd as nanstd,
        nansum as nansum,
        nanvar as nanvar,
    )
    from layerkit.ops.numpy.padding import pad as pad
    from layerkit.ops.numpy.quantiles import (
        median as median,
        nanmedian as nanmedian,
        nanpercentile as nanpercentile,
        nanquantile as nanquantile,
        percentile as percentile,
        quantile as quantile,
    )
    from layerkit.ops.numpy.ranges import (
        geomspace as geomspace,
        linspace as linspace,
        logspace as logspace,
    )
    from layerkit.ops.numpy.rearranging import rearrange as rearrange
    from layerkit.ops.numpy.reductions import (
        all as all,
        amax as amax,
        amin as amin,
        any as any,
        argmax as argmax,
        argmin as argmin,
        max as max,
        mean as mean,
        min as min,
        prod as prod,
        sum as sum,
    )
    from layerkit.ops.numpy.rounding import (
        ceil as ceil,
        floor as floor,
        round as round,
        trunc as trunc,
    )
    from layerkit.ops.numpy.scattering import scatter as scatter, scatter_update as scatter_update
    from layerkit.ops.numpy.segments import (
        segment_max as segment_max,
        segment_min as segment_min,
        segment_prod as segment_prod,
        segment_sum as segment_sum,
    )
    from layerkit.ops.numpy.shapes import (
        broadcast_to as broadcast_to,
        expand_dims as expand_dims,
        moveaxis as moveaxis,
        ndim as ndim,
        ravel as ravel,
        reshape as reshape,
        shape as shape,
        size as size,
        squeeze as squeeze,
        stop_gradient as stop_gradient,
        swapaxes as swapaxes,
        transpose as transpose,
    )
    from layerkit.ops.numpy.slicing import slice as slice, slice_update as slice_update
    from layerkit.ops.numpy.sorting import (
        argpartition as argpartition,
        argsort as argsort,
        digitize as digitize,
        in_top_k as in_top_k,
        nonzero as nonzero,
        searchsorted as searchsorted,
        sort as sort,
        top_k as top_k,
        unravel_index as unravel_index,
    )
    from layerkit.ops.numpy.special import (
        erf as erf,
        erfc as erfc,
        erfinv as erfinv,
        gammainc as gammainc,
        i0 as i0,
        lgamma as lgamma,
    )
    from layerkit.ops.numpy.splitting import (
        array_split as array_split,
        dsplit as dsplit,
        hsplit as hsplit,
        split as split,
        unstack as unstack,
        vsplit as vsplit,
    )
    from layerkit.ops.numpy.statistics import (
        average as average,
        corrcoef as corrcoef,
        cov as cov,
        moments as moments,
        psnr as psnr,
        ptp as ptp,
        std as std,
        trapezoid as trapezoid,
        var as var,
    )
    from layerkit.ops.numpy.tiling import meshgrid as meshgrid, repeat as repeat, tile as tile
    from layerkit.ops.numpy.trigonometry import (
        arccos as arccos,
        arccosh as arccosh,
        arcsin as arcsin,
        arcsinh as arcsinh,
        arctan as arctan,
        arctan2 as arctan2,
        arctanh as arctanh,
        cos as cos,
        cosh as cosh,
        deg2rad as deg2rad,
        hypot as hypot,
        rad2deg as rad2deg,
        sin as sin,
        sinc as sinc,
        sinh as sinh,
        tan as tan,
        tanh as tanh,
    )
    from layerkit.ops.numpy.window_functions import (
        bartlett as bartlett,
        blackman as blackman,
        hamming as hamming,
        hanning as hanning,
        kaiser as kaiser,
    )

_export(__name__, same_as="layerkit.ops")
