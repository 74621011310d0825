"""What a run changes outside variables: settings, callbacks' attributes, closures and globals."""
