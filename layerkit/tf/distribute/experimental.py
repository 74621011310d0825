"""More strategies and options."""

from layerkit.core.exports import export as _export
from layerkit.tf.distribute.options import (
    CommunicationImplementation as CommunicationImplementation,
    CommunicationOptions as CommunicationOptions,
    ValueContext as ValueContext,
)
from layerkit.tf.distribute.strategies import (
    CentralStorageStrategy as CentralStorageStrategy,
    MultiWorkerMirroredStrategy as MultiWorkerMirroredStrategy,
)

CollectiveCommunication = CommunicationImplementation

_export(__name__)
