"""Tables from keys to values."""

from layerkit.core.exports import export as _export
from layerkit.tf.lookup import experimental as experimental
from layerkit.tf.lookup.initializers import (
    KeyValueTensorInitializer as KeyValueTensorInitializer,
    TextFileIndex as TextFileIndex,
    TextFileInitializer as TextFileInitializer,
)
from layerkit.tf.lookup.tables import (
    StaticHashTable as StaticHashTable,
    StaticVocabularyTable as StaticVocabularyTable,
)

_export(__name__)
