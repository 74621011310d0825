"""TensorFlow 2's names, as a thin layer over layerkit: `import layerkit.tf as tf`."""

from typing import TYPE_CHECKING

import layerkit as keras  # noqa: F401
from layerkit.core.exports import export as _export
from layerkit.core.tape import GradientTape as GradientTape
from layerkit.tf.version import VERSION as _VERSION

if TYPE_CHECKING:  # imported on first use
    # Types, shapes, arrays and mathematics.
    from layerkit.core.dtype_objects import DType as DType
    from layerkit.core.tensor_shape import TensorShape as TensorShape
    from layerkit.tf import dtypes as dtypes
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

    # isort: split
    # Strings, files, images and data.

    # isort: split
    # Variables, functions, control flow and the runtime.
    from layerkit import (
        initializers as initializers,
        losses as losses,
        metrics as metrics,
        optimizers as optimizers,
    )
    from layerkit.core.custom_gradient import custom_gradient as custom_gradient
    from layerkit.core.tensor_spec import (
        TensorSpec as TensorSpec,
    )
    from layerkit.tf import (
        autodiff as autodiff,
        autograph as autograph,
        compat as compat,
        config as config,
        debugging as debugging,
        distribute as distribute,
        errors as errors,
        nest as nest,
        summary as summary,
        sysconfig as sysconfig,
        test as test,
        train as train,
        version as version,
    )
    from layerkit.tf.autodiff import (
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
        is_symbolic_tensor as is_symbolic_tensor,
        name_scope as name_scope,
        no_op as no_op,
    )
    from layerkit.tf.tensor_array import (
        TensorArray as TensorArray,
    )
    from layerkit.tf.tensors import (
        Tensor as Tensor,
        type_spec_from_value as type_spec_from_value,
    )
    from layerkit.tf.variables import (
        Variable as Variable,
        VariableAggregation as VariableAggregation,
        VariableSynchronization as VariableSynchronization,
    )
    from layerkit.tf.weight_initializers import (
        constant_initializer as constant_initializer,
        ones_initializer as ones_initializer,
        random_normal_initializer as random_normal_initializer,
        random_uniform_initializer as random_uniform_initializer,
        zeros_initializer as zeros_initializer,
    )

__version__ = _VERSION

_export(__name__)
