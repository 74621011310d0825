"""TensorFlow 2's names, as a thin layer over layerkit: `import layerkit.tf as tf`."""

from typing import TYPE_CHECKING

import layerkit as keras  # noqa: F401
from layerkit.core.exports import export as _export
from layerkit.core.strategy import provide_strategy as _provide_strategy
from layerkit.core.tape import GradientTape as GradientTape
from layerkit.tf.model_strategy import find_strategy as _find_strategy
from layerkit.tf.version import VERSION as _VERSION

if TYPE_CHECKING:  # imported on first use
    from layerkit import (
        initializers as initializers,
        losses as losses,
        metrics as metrics,
        optimizers as optimizers,
    )
    from layerkit.core.custom_gradient import custom_gradient as custom_gradient
    from layerkit.core.dtype_objects import DType as DType
    from layerkit.core.tensor_shape import TensorShape as TensorShape
    from layerkit.core.tensor_spec import (
        TensorSpec as TensorSpec,
    )
    from layerkit.data.signature import (
        RaggedTensorSpec as RaggedTensorSpec,
        SparseTensorSpec as SparseTensorSpec,
    )
    from layerkit.initializers import (
        Constant as _Constant,
        Ones as _Ones,
        RandomNormal as _RandomNormal,
        RandomUniform as _RandomUniform,
        Zeros as _Zeros,
    )
    from layerkit.ops.sparse.ragged_tensor import RaggedTensor as RaggedTensor
    from layerkit.ops.sparse.sparse_tensor import SparseTensor as SparseTensor
    from layerkit.tf import (
        audio as audio,
        autodiff as autodiff,
        autograph as autograph,
        bitwise as bitwise,
        compat as compat,
        config as config,
        data as data,
        debugging as debugging,
        distribute as distribute,
        dtypes as dtypes,
        errors as errors,
        image as image,
        io as io,
        linalg as linalg,
        lookup as lookup,
        math as math,
        nest as nest,
        nn as nn,
        ragged as ragged,
        random as random,
        sets as sets,
        signal as signal,
        sparse as sparse,
        strings as strings,
        summary as summary,
        sysconfig as sysconfig,
        test as test,
        train as train,
        version as version,
    )
    from layerkit.tf.autodiff import (
        AggregationMethod as AggregationMethod,
        UnconnectedGradients as UnconnectedGradients,
        grad_pass_through as grad_pass_through,
        recompute_grad as recompute_grad,
    )
    from layerkit.tf.control_flow import (
        case as case,
        cond as cond,
        foldl as foldl,
        foldr as foldr,
        map_fn as map_fn,
        scan as scan,
        switch_case as switch_case,
        vectorized_map as vectorized_map,
        while_loop as while_loop,
    )
    from layerkit.tf.debugging import (
        Assert as Assert,
        assert_equal as assert_equal,
        assert_greater as assert_greater,
        assert_less as assert_less,
        assert_rank as assert_rank,
    )
    from layerkit.tf.devices import (
        device as device,
    )
    from layerkit.tf.functions import (
        function as function,
    )
    from layerkit.tf.host_functions import (
        numpy_function as numpy_function,
        py_function as py_function,
        timestamp as timestamp,
    )
    from layerkit.tf.indexed_slices import IndexedSlices as IndexedSlices
    from layerkit.tf.module import (
        Module as Module,
    )
    from layerkit.tf.printing import (
        get_logger as get_logger,
        print as print,
    )
    from layerkit.tf.scopes import (
        control_dependencies as control_dependencies,
        executing_eagerly as executing_eagerly,
        get_current_name_scope as get_current_name_scope,
        group as group,
        init_scope as init_scope,
        inside_function as inside_function,
        name_scope as name_scope,
        no_op as no_op,
    )
    from layerkit.tf.tensor_array import (
        TensorArray as TensorArray,
    )
    from layerkit.tf.tensor_protos import (
        make_ndarray as make_ndarray,
        make_tensor_proto as make_tensor_proto,
    )
    from layerkit.tf.tensors import (
        Tensor as Tensor,
        TypeSpec as TypeSpec,
        as_tensor_list as _as_tensor_list,
        type_spec_from_value as type_spec_from_value,
    )
    from layerkit.tf.variables import (
        Variable as Variable,
        VariableAggregation as VariableAggregation,
        VariableSynchronization as VariableSynchronization,
    )
    from layerkit.tf_ops.arrays.blocks import (
        batch_to_space as batch_to_space,
        required_space_to_batch_paddings as required_space_to_batch_paddings,
        space_to_batch as space_to_batch,
        space_to_batch_nd as space_to_batch_nd,
    )
    from layerkit.tf_ops.arrays.creation import (
        eye as eye,
        fill as fill,
        linspace as linspace,
        meshgrid as meshgrid,
        one_hot as one_hot,
        ones as ones,
        ones_like as ones_like,
        range as range,
        sequence_mask as sequence_mask,
        zeros as zeros,
        zeros_like as zeros_like,
    )
    from layerkit.tf_ops.arrays.indexing import (
        boolean_mask as boolean_mask,
        dynamic_partition as dynamic_partition,
        dynamic_stitch as dynamic_stitch,
        gather as gather,
        gather_nd as gather_nd,
        scatter_nd as scatter_nd,
        slice as slice,
        strided_slice as strided_slice,
        tensor_scatter_nd_add as tensor_scatter_nd_add,
        tensor_scatter_nd_max as tensor_scatter_nd_max,
        tensor_scatter_nd_min as tensor_scatter_nd_min,
        tensor_scatter_nd_sub as tensor_scatter_nd_sub,
        tensor_scatter_nd_update as tensor_scatter_nd_update,
        unravel_index as unravel_index,
        where as where,
    )
    from layerkit.tf_ops.arrays.joining import (
        concat as concat,
        pad as pad,
        parallel_stack as parallel_stack,
        repeat as repeat,
        reverse as reverse,
        reverse_sequence as reverse_sequence,
        roll as roll,
        split as split,
        stack as stack,
        tile as tile,
        unstack as unstack,
    )
    from layerkit.tf_ops.arrays.shapes import (
        broadcast_dynamic_shape as broadcast_dynamic_shape,
        broadcast_static_shape as broadcast_static_shape,
        broadcast_to as broadcast_to,
        ensure_shape as ensure_shape,
        expand_dims as expand_dims,
        get_static_value as get_static_value,
        identity as identity,
        identity_n as identity_n,
        is_symbolic_tensor as is_symbolic_tensor,
        rank as rank,
        reshape as reshape,
        shape as shape,
        shape_n as shape_n,
        size as size,
        squeeze as squeeze,
        stop_gradient as stop_gradient,
        transpose as transpose,
    )
    from layerkit.tf_ops.conversion import (
        as_dtype as as_dtype,
        bitcast as bitcast,
        cast as cast,
        constant as constant,
        convert_to_tensor as convert_to_tensor,
        is_tensor as is_tensor,
        saturate_cast as saturate_cast,
    )
    from layerkit.tf_ops.dtypes import (
        bfloat16 as bfloat16,
        bool as bool,
        complex64 as complex64,
        complex128 as complex128,
        double as double,
        float16 as float16,
        float32 as float32,
        float64 as float64,
        half as half,
        int8 as int8,
        int16 as int16,
        int32 as int32,
        int64 as int64,
        newaxis as newaxis,
        string as string,
        uint8 as uint8,
        uint16 as uint16,
        uint32 as uint32,
        uint64 as uint64,
    )
    from layerkit.tf_ops.edit_distance import edit_distance as edit_distance
    from layerkit.tf_ops.linalg.products import (
        einsum as einsum,
        matmul as matmul,
        norm as norm,
        tensordot as tensordot,
    )
    from layerkit.tf_ops.linalg.solvers import matrix_square_root as matrix_square_root
    from layerkit.tf_ops.math.clipping import (
        clip_by_global_norm as clip_by_global_norm,
        clip_by_norm as clip_by_norm,
        clip_by_value as clip_by_value,
    )
    from layerkit.tf_ops.math.elementwise import (
        abs as abs,
        acos as acos,
        acosh as acosh,
        add as add,
        add_n as add_n,
        asin as asin,
        asinh as asinh,
        atan as atan,
        atan2 as atan2,
        atanh as atanh,
        complex as complex,
        cos as cos,
        cosh as cosh,
        divide as divide,
        equal as equal,
        exp as exp,
        floor as floor,
        greater as greater,
        greater_equal as greater_equal,
        less as less,
        less_equal as less_equal,
        logical_and as logical_and,
        logical_not as logical_not,
        logical_or as logical_or,
        maximum as maximum,
        minimum as minimum,
        multiply as multiply,
        negative as negative,
        not_equal as not_equal,
        pow as pow,
        realdiv as realdiv,
        round as round,
        scalar_mul as scalar_mul,
        sigmoid as sigmoid,
        sign as sign,
        sin as sin,
        sinh as sinh,
        sqrt as sqrt,
        square as square,
        subtract as subtract,
        tan as tan,
        tanh as tanh,
        truediv as truediv,
        truncatediv as truncatediv,
        truncatemod as truncatemod,
    )
    from layerkit.tf_ops.math.reductions import (
        argmax as argmax,
        argmin as argmin,
        cumsum as cumsum,
        reduce_all as reduce_all,
        reduce_any as reduce_any,
        reduce_logsumexp as reduce_logsumexp,
        reduce_max as reduce_max,
        reduce_mean as reduce_mean,
        reduce_min as reduce_min,
        reduce_prod as reduce_prod,
        reduce_sum as reduce_sum,
    )
    from layerkit.tf_ops.math.segments import (
        histogram_fixed_width as histogram_fixed_width,
        histogram_fixed_width_bins as histogram_fixed_width_bins,
    )
    from layerkit.tf_ops.math.sorting import (
        argsort as argsort,
        searchsorted as searchsorted,
        sort as sort,
        unique as unique,
        unique_with_counts as unique_with_counts,
    )
    from layerkit.tf_ops.strings.numbers import as_string as as_string

    constant_initializer = _Constant
    ones_initializer = _Ones
    random_normal_initializer = _RandomNormal
    random_uniform_initializer = _RandomUniform
    tuple = _as_tensor_list
    zeros_initializer = _Zeros

__version__ = _VERSION

_provide_strategy(_find_strategy)

_export(__name__)
