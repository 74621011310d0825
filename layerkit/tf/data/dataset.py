"""`tf.data.Dataset`."""

from layerkit.data import dataset


class _AnyDataset(type):
    """Every dataset is an instance of `tf.data.Dataset`, wherever it was started."""

    def __instancecheck__(cls, value: object) -> bool:
        if cls is Dataset:
            return isinstance(value, dataset.Dataset)
        return super().__instancecheck__(value)


class Dataset(dataset.Dataset, metaclass=_AnyDataset):
    """`layerkit.data.Dataset`, for pipelines that give their text as string tensors."""

    _lk_string_tensors = True
